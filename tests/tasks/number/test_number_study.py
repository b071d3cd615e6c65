"""A study of a number, run as a user runs it."""

import pandas as pd
import pytest

import chordae
from support.commands import call, set_params, stages_run
from tasks.cohorts import write_cohort
from tasks.number.simulated import figures

pytestmark = [pytest.mark.study, pytest.mark.slow, pytest.mark.long]
EF = "ejection_fraction"


def test_a_number_goes_from_a_manifest_to_a_model_with_intervals_and_cut_offs(tmp_path):
    root, data = tmp_path / "study", write_cohort(tmp_path / "data", patients=80)
    manifest = pd.read_csv(data / "manifest.csv", dtype=str)
    init = "chordae", "init", root, "--pipeline", "motion-map", "--data", data, "--label", EF
    manifest.assign(**{EF: manifest[EF].mask(manifest.index == 6, "good")}).to_csv(
        data / "manifest.csv", index=False
    )
    assert "row 8 ('good')" in call(tmp_path, *init, status=2)
    manifest.to_csv(data / "manifest.csv", index=False)
    assert f"{EF} (number)" in call(tmp_path, *init, "--split", "held-out", "--cut-off", f"{EF}<50")
    set_params(
        root, model={"width": 8}, train={"learning_rate": 0.02, "fold_models": 3}, search={"trials": 1}
    )
    call(root, "chordae", "run")

    set_params(root, decision={"cut_offs": [f"{EF}<50", f"{EF}>=60"]})
    assert "train" not in stages_run(call(root, "chordae", "run"))
    results = root / "results" / "motion-map"
    assert "better than predicting the mean" in (results / "report" / "report.html").read_text()
    stored = pd.read_csv(results / "predictions" / "predictions.csv").set_index("exam_id")
    assert stored[f"noise_{EF}"].max() > 0
    truth = pd.read_csv(data / "manifest.csv").groupby("patient_id")[EF].first()
    trained = truth.drop(stored["patient_id"][stored["split"] == "test"])
    assert stored[f"development_mean_{EF}"].to_numpy() == pytest.approx(trained.mean())

    scored = chordae.load(results / "model").predict(data, log=False)
    test = stored[stored["split"] == "test"].filter(regex="^(estimate|lower|upper|call)_")
    assert len(test.columns) == 5
    again = scored.set_index("exam_id").loc[test.index, test.columns]
    assert again.to_numpy(float) == pytest.approx(test.to_numpy(float), abs=1e-3)

    tested = scored[scored["exam_id"].isin(test.index)]
    elsewhere = chordae.evaluate(tested, with_training_patients=True, bootstrap=100)
    reported = pd.read_csv(results / "report" / "metrics.csv")
    for label in (EF, f"{EF}_at_least_60"):
        expected = figures(reported, label, split="test")["value"].to_dict()
        assert figures(elsewhere.metrics, label)["value"].to_dict() == pytest.approx(expected, abs=1e-3)
