"""What a study's report takes from its training and its parameters."""

import json

import pandas as pd
import pytest

from support.commands import set_params
from support.forked import chordae

pytestmark = pytest.mark.study


def page_of(root):
    return (root / "results" / "lung-mil" / "report" / "report.html").read_text()


def test_a_study_that_names_no_target_is_held_against_none(finished):
    assert "tuberculosis" not in page_of(finished)


def test_the_report_reads_the_training_curves_and_the_target(workspace):
    path = workspace / "results" / "lung-mil" / "train" / "main" / "curves.json"
    curves = pd.DataFrame(json.loads(path.read_text()))
    curves.assign(held_out_loss=0.2 * curves["epoch"]).to_json(path, orient="records")
    set_params(workspace, evaluate={"targets": {"finding": "who-tuberculosis"}})
    chordae(workspace, "stage", "evaluate", "lung-mil")
    assert "held-out loss is 1.200, against 0.200 at epoch 1" in page_of(workspace)
    assert "Against the WHO’s tuberculosis target: finding" in page_of(workspace)
