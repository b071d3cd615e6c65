"""Which edits change the fingerprint of `mine.main:run`, and which do not."""

import ast
import subprocess
import sys
from functools import partial
from importlib import invalidate_caches
from importlib.metadata import version
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import pytest

from chordae.core.code_hashing.cache import until_code_changes
from chordae.core.code_hashing.dependencies import CodeDependencies
from chordae.core.code_hashing.functions import function_fingerprint
from chordae.core.code_hashing.syntax import Syntax
from chordae.core.errors import InputError
from chordae.study.stages.catalogue import _references
from support.source_edits import forget_source, write_files

MAIN = """
from pathlib import Path

import numpy as np

from chordae.core.parts import Part
from mine import shapes
from mine.steps import first as one, second as two

SCALE = 2

def run(size: int = 3) -> float:
    from .late import late
    unused = [unused for unused in range(size)]
    if not size:
        raise ValueError("no size")
    query = (Path(__file__).parent / "queries" / "all.sql").read_text()
    return np.sum([one(), two(), late(), shapes.Square().area(), Part("mine.named:thing").load()]) * SCALE

def unused():
    import torch
"""
FILES = {
    "mine/__init__.py": "",
    "mine/main.py": MAIN,
    "mine/steps.py": "from neighbour import *\n"
    "def first():\n    return help_out()\ndef second():\n    return 2",
    "mine/late.py": "import sklearn.metrics\ndef late():\n    return sklearn.metrics.auc",
    "mine/shapes.py": "from . import hooks\n"
    "class Square:\n    side: int = 4\n    def area(self):\n        return 16",
    "mine/hooks.py": "HOOKS = []\ndef hook(f):\n    HOOKS.append(f)\n@hook\ndef tidy():\n    return 5",
    "mine/named.py": "thing = 6\nother = 7",
    "mine/queries/all.sql": "select 1",
    "neighbour.py": "def help_out():\n    return 8",
}


@pytest.fixture(autouse=True)
def _real_source_afterwards():
    """A made-up library version must not reach the keys of later tests."""
    yield
    forget_source()


@pytest.fixture
def fingerprint(tmp_path, monkeypatch):
    """Of a fresh copy of the files, with pairs of old and new text replaced in them."""

    def compute(*edits, added=None, reference="mine.main:run", **options):
        files = dict(FILES)
        for old, new in zip(edits[::2], edits[1::2], strict=True):
            assert any(old in text for text in files.values()), old
            files = {name: text.replace(old, new) for name, text in files.items()}
        with monkeypatch.context() as patch:
            patch.syspath_prepend(write_files(mkdtemp(dir=tmp_path), files | (added or {})))
            invalidate_caches()
            forget_source()
            return CodeDependencies([reference], **options).fingerprint

    return compute


def test_libraries_count_by_version_and_nothing_is_imported(fingerprint):
    found = fingerprint()
    assert found.keys() == {"code", "numpy", "scikit-learn", "scipy"}
    assert found["scikit-learn"] == version("scikit-learn")
    assert "mine" not in sys.modules


@pytest.mark.parametrize(
    "edit",
    [
        ("SCALE = 2", "# Why.\nSCALE: float = (\n    2\n)"),
        ("size: int = 3) -> float:", 'size: "np.int8" = 3):\n    """A docstring."""'),
        ("side: int = 4", 'side: float = 4\n    """A description."""'),
        ("import numpy as np", "from numpy import sum as total", "np.sum", "total"),
        ("    from .late import late\n", "", "SCALE = 2", "SCALE = 2\nfrom mine.late import late"),
        ("import torch", "import timm"),
        ("other = 7", "other = 8"),
        ("second", "renamed"),
        ("import numpy as np", "import numpy as np\nfrom torch import Tensor"),
    ],
)
def test_an_edit_that_cannot_change_the_result_changes_nothing(fingerprint, edit):
    assert fingerprint(*edit) == fingerprint()


def test_moving_a_definition_or_a_module_changes_nothing(fingerprint):
    moved = {"mine/deep/__init__.py": "", "mine/deep/scale.py": "SCALE = 2", "mine/n.py": "thing = 6"}
    edits = ("SCALE = 2", "from mine.deep import scale", "* SCALE", "* scale.SCALE", "mine.named", "mine.n")
    assert fingerprint(*edits, added=moved) == fingerprint()


@pytest.mark.parametrize(
    "edit",
    [
        ("SCALE = 2", "SCALE = 2.0"),
        ("size: int = 3", "size: int = 4"),
        ("np.sum", "np.mean"),
        ("first as one, second as two", "first as two, second as one"),
        ("metrics.auc", "metrics.f1_score"),
        ("return 16", "return 15"),
        ("side: int = 4", "side: int = 5"),
        ("return 8", "return 9"),
        ("thing = 6", "thing = 5"),
        ("select 1", "select 2"),
        ("return 5", "return 4"),
        ("HOOKS = []", "HOOKS = []\nimport os\nos.environ['MODE'] = 'fast'"),
        ("SCALE = 2", "SCALE = 2\nif True:\n    SCALE += 1"),
        ("import numpy as np", "import numpy as np\nimport openjpeg  # a plug-in, see openjpeg.org"),
        ("no size", "a size of 0"),
    ],
)
def test_an_edit_that_may_change_the_result_is_seen(fingerprint, edit):
    assert fingerprint(*edit) != fingerprint()


def test_a_name_that_a_package_imports_on_demand_is_followed(fingerprint):
    found = fingerprint("return 2", "import chordae\n    return chordae.read('cine.dcm')")
    assert "pydicom" in found
    assert "jinja2" not in found


def test_a_package_may_import_its_own_modules_under_their_names(fingerprint):
    added = {"mine/__init__.py": "import mine\nfrom mine import shapes\nfrom mine.late import late"}
    whole = ("return 2", "import mine\n    return vars(mine)")
    assert fingerprint(added=added) != fingerprint("return 16", "return 15", added=added)
    assert fingerprint(*whole, added=added) != fingerprint(*whole, "metrics.auc", "metrics.det", added=added)


def test_a_key_ignores_the_wording_of_errors_but_not_their_kind(fingerprint):
    key = partial(fingerprint, error_messages=False)
    assert key("no size", "a size of 0") == key() != key("ValueError", "KeyError")


def test_a_local_name_hides_a_global_only_in_its_own_scope(fingerprint):
    edit = ("* SCALE", "* (lambda SCALE=SCALE: SCALE)()")
    assert fingerprint(*edit) != fingerprint(*edit, "SCALE = 2", "SCALE = 3")


def test_the_types_of_pydantics_fields_are_code_and_their_descriptions_are_not(fingerprint):
    model = ("class Square:", "from chordae.core.params import Strict\nclass Square(Strict):")
    assert fingerprint(*model) != fingerprint(*model, "side: int", "side: float")
    assert fingerprint(*model) == fingerprint(*model, "int = 4", 'int = 4\n    """A description."""')


@pytest.mark.parametrize(
    ("base", "body", "counts"),
    [
        ("chordae.core.parts.Part", "16", False),
        ("chordae.core.parts.Part", "self.describe()", True),
        ("chordae.core.parts.Part", "getattr(self, 'des' + 'cribe')()", True),
        ("torch.nn.Module", "16", True),
        ("", "16", True),
    ],
)
def test_a_method_that_nothing_names_counts_if_a_library_could_call_it(fingerprint, base, body, counts):
    head = f"import {base.rpartition('.')[0] or 'abc'}\nclass Square({base}):"
    edits = (
        "class Square:",
        head,
        "return 16",
        f"return {body}\n    def describe(self):\n        return 'A'",
    )
    assert (fingerprint(*edits) != fingerprint(*edits, "'A'", "'B'")) == counts


def test_an_unknown_library_counts_and_plumbing_does_not(fingerprint):
    def with_version(name, number):
        about = {f"{name}-{number}.dist-info/METADATA": f"Name: {name}\nVersion: {number}"}
        return fingerprint("return 2", f"import {name}\n    return {name}.thing", added=about)

    assert with_version("sympy", 1) != with_version("sympy", 2)
    assert with_version("boto3", 1) == with_version("boto3", 2)


def test_a_file_that_is_no_module_is_read_afresh_each_time(tmp_path):
    def of(text):
        (tmp_path / "networks.py").write_text(text)
        return CodeDependencies([f"{tmp_path}/networks.py:Net"]).fingerprint

    assert (
        of("class Net:\n    width = 1")
        == of("class Net:  # Why.\n    width = 1")
        != of("class Net: width = 2")
    )
    with pytest.raises(InputError, match=r"networks\.py, line 2"):
        of("class Net:\n    width = =")


@pytest.mark.parametrize(
    "path",
    [
        "Path(__file__).with_name('gain.txt')",
        "Path(__file__).with_suffix('.txt')",
        "Path(__file__).parent / f'{site}.txt'",
        "HERE / 'gain.txt'",
    ],
)
def test_a_data_file_beside_a_module_counts(tmp_path, path):
    def of(gain):
        write_files(tmp_path, {"gain.py": f"def read(site):\n    return {path}", "gain.txt": gain})
        forget_source()
        return CodeDependencies([f"{tmp_path}/gain.py:read"]).fingerprint

    assert of("1") == of("1") != of("2")


def test_a_kept_fingerprint_lasts_until_a_file_or_a_version_changes(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(code := write_files(tmp_path / "code", FILES))
    references, computed = ["mine.main:run", f"{tmp_path}/later/networks.py:Net"], []

    def after(files, key=""):
        write_files(code, files)
        invalidate_caches()
        forget_source()
        until_code_changes(
            tmp_path / "kept" / "record",
            key,
            lambda: computed.append(CodeDependencies(references).fingerprint),
        )
        return len(computed)

    assert after({}) == after({}) == 1
    for files in (
        {"neighbour.py": "def help_out():\n    return 9"},
        {"mine/queries/all.sql": "select 2"},
        {"mine/queries/more.sql": "select 3"},
        {"numpy-99.dist-info/METADATA": "Name: numpy\nVersion: 99"},
        {"../later/networks.py": "class Net: ..."},
        {"mine/named/__init__.py": "thing = 0"},
    ):
        assert after(files) == after({}), files
        assert computed[-1] != computed[-2], files
    assert after({}) == 7
    assert after({"../kept/record": "[damaged"}) == 8
    assert after({}, key="another study") == 9


def scaled(factor):
    return lambda value: value * factor


def test_lambdas_closures_and_partials_are_told_apart():
    long = np.zeros(5000)
    functions = [
        *(lambda value: value + 1, lambda value: value + 2, lambda value: value - 1),
        *(lambda values: (each + 1 for each in values), lambda values: (each + 2 for each in values)),
        *(scaled(2), scaled(3), scaled(long), scaled(np.where(np.arange(5000) == 2500, 1, long))),
        *(partial(scaled, 2), partial(scaled, 3), partial(np.sum, axis=0), partial(np.mean, axis=0)),
    ]
    assert len({str(function_fingerprint(function)) for function in functions}) == len(functions)
    assert function_fingerprint(scaled(2)) == function_fingerprint(scaled(2))


def test_tokens_are_those_of_python_3_11_on_every_release():
    tree = ast.parse('class Cell: text = f"{value:{width}}"')
    assert " ".join(Syntax(tree.body, "", "", True).tokens) == (
        "ClassDef 'Cell' ] ] Assign =text ] JoinedStr FormattedValue ? -1 "
        "JoinedStr FormattedValue ? -1 None ] ] ] ] ]"
    )


def test_a_path_is_no_code_in_whichever_module_python_defines_it():
    assert list(_references({"definitions": Path("rules.yaml")})) == []


def test_a_function_that_is_in_no_file_is_refused():
    script = (
        "from chordae.core.code_hashing.functions import *\ndef decode(): ...\nfunction_fingerprint(decode)"
    )
    failed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "is in no file" in failed.stderr


def test_a_run_with_nothing_to_do_imports_no_mlflow():
    script = "import sys, chordae.study.dvc_repro, chordae.study.stages.fingerprint; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert set(loaded.split()) & {"mlflow", "pydicom", "ray", "torch"} == set()


def test_help_imports_nothing_heavy():
    script = "import sys, chordae.cli.app; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert set(loaded.split()) & {"numpy", "pandas", "torch", "mlflow", "dvc", "ray", "pydantic"} == set()
