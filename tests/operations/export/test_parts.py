import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch

from chordae.core.errors import InputError
from chordae.model.export import Graph
from chordae.operations.export.code import copy_modules, renamed
from chordae.operations.export.comparison import compare_tables, largest_difference
from chordae.operations.export.onnx_files import write_graph
from chordae.operations.export.running import export_model


@pytest.mark.parametrize(
    ("found", "expected", "difference"),
    [
        ([0.5, np.nan, np.inf], [0.5, np.nan, np.inf], 0),
        ([0.25], [0.5], 0.25),
        ([1001], [1000], 0.001),
        ([np.nan], [0.5], np.inf),
        ([0.5], [np.nan], np.inf),
        ([0.5], [np.inf], np.inf),
        ([0.5], [0.5, 0.5], np.inf),
    ],
)
def test_a_missing_or_misshapen_score_is_no_agreement(found, expected, difference):
    assert largest_difference(found, expected) == difference


def test_tables_agree_only_in_every_cell():
    table = pd.DataFrame({"p": [0.2, np.nan], "call": ["mild", None], "area": [90.0, 80.0]})
    close = table.assign(p=[0.20005, np.nan], area=[90.4, 80])
    assert compare_tables(close, table, {"ar.*": 0.5}) == pytest.approx(0.4)
    for other, cause in (
        (close, "area differs by"),
        (table.assign(p=[0.2002, np.nan]), "p differs by 0.0002"),
        (table.assign(call=["severe", None]), "call is 'severe' in place of 'mild'"),
        (table.drop(columns="call"), "other rows or columns"),
    ):
        with pytest.raises(InputError, match=cause):
            compare_tables(other, table, {})


def test_the_difference_that_is_reported_is_absolute():
    found, expected = pd.DataFrame({"bnp": [7000.25]}), pd.DataFrame({"bnp": [7000.0]})
    assert compare_tables(found, expected, {}) == 0.25


@pytest.mark.slow
@pytest.mark.parametrize(("usual", "count"), [(lambda n: n > 1, 1), (lambda n: n <= 16, 17)])
def test_a_network_that_branches_on_the_size_of_its_bag_is_refused(usual, count, tmp_path):
    class Branching(torch.nn.Module):
        def forward(self, bag):
            return bag.mean(0) if usual(bag.shape[0]) else 2 * bag.sum(0)

    graph = Graph(Branching(), {"bag": torch.ones(3, 2)}, ("y",), {"bag": {0: "recordings"}})
    with pytest.raises(InputError, match=f"where the number of recordings is {count},"):
        write_graph("model", graph, tmp_path)


def test_modules_are_renamed_and_stored_keys_are_not():
    source = "from chordae_pipelines.a import b\nfrom numpy import c\nd = 'chordae.e:f', 'chordae.targets'"
    assert renamed(source) == (
        "from scoring.pipelines.a import b\nfrom numpy import c\nd = 'scoring.e:f', 'chordae.targets'"
    )


def test_a_copy_runs_alone_and_one_that_needs_torch_is_refused(tmp_path):
    copy_modules(["chordae.core.parts"], tmp_path)
    subprocess.run([sys.executable, "-I", "-S", "-c", _IMPORT], cwd=tmp_path, check=True)
    with pytest.raises(InputError, match=r"chordae\.model\.scaler, which must therefore not import torch"):
        copy_modules(["chordae.model.scaler"], tmp_path)


_IMPORT = "import sys; sys.path.append('.'); import scoring.core.parts"


def test_a_folder_that_holds_anything_is_left_alone(tmp_path):
    (tmp_path / "score.py").write_text("mine")
    with pytest.raises(InputError, match="exists"):
        export_model("any@champion", tmp_path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]
