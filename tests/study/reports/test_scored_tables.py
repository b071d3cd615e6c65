"""Tables from `chordae predict`, which hold a calibrated risk beside the raw score."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

from chordae.cli.commands import evaluate
from chordae.core.errors import InputError


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    y = np.arange(80) % 2
    raw = expit(rng.normal(y))
    columns = {"patient_id": range(80), "y_tb": y, "raw_tb": raw, "p_tb": expit(0.7 * logit(raw) - 2)}
    return pd.DataFrame(columns | {"threshold_tb": 0.3, "sex": ["Male", "male", "F", "NA"] * 20})


def metrics_of(table, folder, **options):
    table.to_csv(folder / "scores.csv", index=False)
    evaluate(str(folder / "scores.csv"), folder / "out", bootstrap=50, **options)
    return pd.read_csv(folder / "out" / "metrics.csv")


def test_a_shift_and_the_threshold_apply_to_the_raw_score(table, tmp_path):
    metrics = metrics_of(table, tmp_path, prior=["tb=0.1"]).set_index(["metric", "calibration"])["value"]
    assert metrics["mean_predicted", "none"] == pytest.approx(table["raw_tb"].mean())
    assert metrics["mean_predicted", "registered"] == pytest.approx(table["p_tb"].mean())
    assert metrics["mean_predicted", "prior_shift"] == pytest.approx(
        expit(logit(table["raw_tb"]) + logit(0.1)).mean()
    )
    assert metrics["sensitivity", "none"] == pytest.approx((table["raw_tb"][1::2] >= 0.3).mean())


def test_risks_that_are_not_the_raw_scores_calibration_are_refused(table, tmp_path):
    with pytest.raises(InputError, match="not one model's calibration"):
        metrics_of(table.assign(p_tb=table["p_tb"].to_numpy()[::-1]), tmp_path)


def test_levels_ignore_letter_case_and_na_is_missing(table, tmp_path):
    levels = metrics_of(table, tmp_path, by=["sex"]).query("subgroup == 'sex'").groupby("level")["n"].first()
    assert levels.to_dict() == {"F": 20, "Male": 40, "missing": 20}


def test_a_verdict_that_rests_on_one_of_several_splits_says_so(table, tmp_path, capsys):
    metrics_of(table.assign(split=np.arange(80) // 40), tmp_path)
    assert "No split is called test" in capsys.readouterr().out
