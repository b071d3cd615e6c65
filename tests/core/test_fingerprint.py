import subprocess
import sys
from importlib.metadata import version

from chordae.core.fingerprint import code_inventory


def test_the_inventory_follows_late_and_relative_imports_but_not_types(tmp_path, monkeypatch):
    sources = {
        "__init__": "",
        "stage": "import json\nfrom . import near\ndef run():\n    from mine.late import thing",
        "near": "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    import mine.types",
        "late": "import sklearn.metrics\nthing = 1",
        "types": "",
        "unused": "",
    }
    (tmp_path / "mine" / "templates").mkdir(parents=True)
    for name, source in sources.items():
        (tmp_path / "mine" / f"{name}.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    before = code_inventory("mine.stage")
    assert list(before) == ["mine", "mine.late", "mine.near", "mine.stage", "sklearn"]
    assert before["sklearn"] == version("scikit-learn")
    assert "mine" not in sys.modules
    (tmp_path / "mine" / "templates" / "page.html").write_text("<p>")
    assert code_inventory("mine.stage") != before


def test_help_imports_nothing_heavy():
    script = "import sys, chordae.cli.app; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert set(loaded.split()) & {"numpy", "pandas", "torch", "mlflow", "dvc", "ray", "pydantic"} == set()
