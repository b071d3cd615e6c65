import numpy as np
import pandas as pd
import pytest

from chordae_pipelines.ecg_shd.synthetic.cohort import synthesise
from support.commands import set_params
from support.forked import chordae


@pytest.mark.study
@pytest.mark.slow
def test_a_study_on_a_download_left_in_place_and_its_transport_to_the_grown_cohort(tmp_path):
    synthesise(tmp_path / "mimic", patients=70)
    options = ["--dataset", "mimic-iv", "--data", "mimic", "--label", "shd", "--in-place", "--split=held-out"]
    chordae(tmp_path, "init", "study", "--pipeline", "ecg-shd", *options)
    workspace, results = tmp_path / "study", tmp_path / "study" / "results" / "ecg-shd"
    set_params(workspace, model={"width": 4}, train={"epochs": 2}, evaluate={"by": [], "bootstrap": 100})
    output = chordae(workspace, "run")
    assert "a flat lead" in output
    assert "With an eligible echocardiogram" in (results / "report" / "report.html").read_text()
    assert str(tmp_path) not in (workspace / "dvc.lock").read_text()

    synthesise(tmp_path / "mimic", patients=90)
    assert "--update" in chordae(workspace, "run", status=2)
    options = ["--dataset", "mimic-iv", "--data", "../mimic", "--by", "sex", "--bootstrap", "50"]
    chordae(workspace, "transport", "ecg-shd@champion", *options, "--out", "../report")
    own = pd.read_csv(results / "predictions" / "predictions.csv").query("split == 'test'")
    scores = pd.read_csv(tmp_path / "report" / "predictions.csv").set_index("exam_id")["p_shd"]
    assert len(scores) == len(own) + 20  # no development recording is among them
    np.testing.assert_allclose(scores[own["exam_id"]], own["p_shd"], atol=1e-6)
