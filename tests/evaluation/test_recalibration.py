import json
from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit
from sklearn.calibration import _sigmoid_calibration

from chordae.evaluation.calibration import Risk
from chordae.evaluation.discrimination import auroc
from chordae.evaluation.recalibration import Prior, out_of_fold_platt, patient_folds
from chordae.evaluation.resampling import patient_codes
from chordae.tasks.binary.operating_point import OperatingPoint, fit_operating_point
from chordae.tasks.evaluation import evaluate
from chordae.tasks.evaluation_options import EvaluationOptions
from chordae.tasks.predictions import Predictions
from evaluation import cohorts


def test_the_calibrator_is_platts():
    frame = cohorts.weakened(cohorts.predictions())
    point = fit_operating_point(frame["y_disease"], frame["p_disease"], 0.9)
    slope, intercept = _sigmoid_calibration(
        logit(frame["p_disease"].to_numpy()), frame["y_disease"].to_numpy()
    )
    assert (point.intercept, point.slope) == pytest.approx((-intercept, -slope), abs=1e-4)
    assert OperatingPoint(**json.loads(json.dumps(asdict(point)))) == point


@given(st.lists(st.tuples(st.booleans(), st.floats(0, 1))), st.floats(0, 1), st.floats(0, 1))
def test_an_operating_point_is_finite_keeps_the_ranking_and_reaches_its_sensitivity(rows, case, control):
    y, raw = map(np.array, zip((True, case), (False, control), *rows, strict=True))
    point = fit_operating_point(y, raw, 0.9)
    assert np.isfinite([point.intercept, point.slope]).all()
    assert (np.diff(point.log_odds([0.01, 0.3, 0.31, 0.99])) > 0).all()
    assert point.decide(raw[y]).mean() >= 0.9  # test_threshold.py has how far above


def test_scores_worse_than_chance_keep_their_ranking_and_get_risks_near_the_prevalence():
    frame = cohorts.predictions()
    y, raw = frame["y_disease"], 1 - frame["p_disease"]
    risk = fit_operating_point(y, raw, 0.9).risk(raw)
    assert auroc(y, risk) == auroc(y, raw) < 0.5
    assert np.abs(risk - y.mean()).max() < 0.15


@pytest.mark.parametrize(
    ("y", "raw"), [([1, 1], [0.2, 0.3]), ([1, np.nan], [0.2, 0.3]), ([1, 0], [2, 0.3]), ([1, 0], [np.nan, 0])]
)
def test_an_operating_point_refuses_what_it_cannot_fit(y, raw):
    with pytest.raises(ValueError, match=r"class|label|score"):
        fit_operating_point(y, raw, 0.9)


@pytest.mark.parametrize("seen", [0.5, 0.2])
def test_the_prior_shift_undoes_class_weights_and_keeps_the_slope(seen):
    frame = cohorts.predictions(2000, prevalence=0.05)
    calibrated = frame["p_disease"].copy()
    frame["p_disease"] = expit(logit(calibrated) + logit(seen) - logit(0.05))
    frame.loc[frame["p_disease"].idxmin(), "p_disease"] = 0
    plan = EvaluationOptions(priors={"disease": Prior(0.05, seen)}, bootstrap=20)
    (result,) = evaluate(Predictions.of(frame), plan).results.values()
    assert result.get("mean_predicted", "prior_shift").value == pytest.approx(calibrated.mean(), abs=1e-6)
    assert result.get("calibration_slope", "prior_shift").value == pytest.approx(
        result.get("calibration_slope").value, abs=1e-9
    )
    assert abs(result.get("cil", "platt").value) < 0.002 < 0.1 < -result.get("cil").value


def test_platt_folds_keep_patients_whole_and_never_see_their_own_labels():
    frame = cohorts.predictions(100, repeats=4)
    y, patient = frame["y_disease"].to_numpy(bool), patient_codes(frame["patient_id"])
    raw, folds = frame["p_disease"].to_numpy(), patient_folds(y, patient, seed=0)
    assert (frame.assign(fold=folds).groupby("patient_id")["fold"].nunique() == 1).all()
    assert [len(set(patient[y & (folds == fold)])) for fold in range(5)] == [6] * 5
    others = fit_operating_point(y[folds != 2], raw[folds != 2], 0.9)
    found = out_of_fold_platt(y, Risk.of_probability(raw), patient, seed=0)
    np.testing.assert_allclose(found.probability[folds == 2], others.risk(raw[folds == 2]))
