"""Prediction intervals, and the level of confidence intervals."""

import json
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest

from chordae.evaluation.conformal import conformal_quantile
from chordae.evaluation.jackknife import Jackknife
from chordae.tasks.calibration import calibrated_predictions, fit_calibrators, load_calibrators
from chordae.tasks.decision_params import Decision
from chordae.tasks.task import Target
from tasks.number import coverage
from tasks.number.simulated import simulate

EF = Target("ef", "number")


@pytest.mark.parametrize("patients", [9, 10, 18, 19, 99, 100])
def test_the_width_is_the_conformal_order_statistic_whatever_a_patient_repeats(patients):
    errors = np.random.default_rng(patients).normal(size=patients)
    expected = np.sort(abs(errors))[-(-9 * (patients + 1) // 10) - 1]
    assert conformal_quantile(errors, np.arange(patients)) == expected
    copies = np.where(abs(errors) == abs(errors).min(), 500, 1)
    assert conformal_quantile(errors.repeat(copies), np.arange(patients).repeat(copies)) == expected


@pytest.mark.parametrize("noise", [0, 4])
@pytest.mark.parametrize("repeated", [False, True])
def test_prediction_intervals_cover_new_patients_for_one_model_and_for_an_ensemble(repeated, noise):
    assert 0.88 <= coverage.coverage_of_predictions(60, "skewed", repeated, 200, noise) <= 0.93


def test_the_interval_the_mean_and_the_cut_offs_survive_saving():
    rows = simulate(40)[["patient_id", "y_ef", "estimate_ef"]]
    decision, everyone = Decision(cut_offs=["EF<50", "age>5"]), pd.DataFrame({"ef": [40, np.nan, 44]})
    fitted = fit_calibrators(rows, [EF], 0.9)["ef"].in_study("ef", decision, everyone)
    loaded = load_calibrators(json.loads(json.dumps({"ef": asdict(fitted) | {"kind": "number"}})))
    table = calibrated_predictions(loaded, rows)
    assert table["y_ef"].between(table["lower_ef"] - 1e-9, table["upper_ef"] + 1e-9).sum() == 37  # 0.9 * 41
    assert list(table.filter(like="call_")) == ["call_ef_under_50"]
    assert list(table["call_ef_under_50"]) == list(rows["estimate_ef"] < 50)
    assert list(table["development_mean_ef"].unique()) == [42]


def test_eight_patients_give_no_interval_however_many_rows_they_have():
    rows = simulate(8, repeated=True)[["patient_id", "y_ef", "estimate_ef"]]
    fitted = fit_calibrators(rows, [EF], 0.9)
    assert "needs 9 development patients" in fitted["ef"].warning
    assert "lower_ef" not in calibrated_predictions(fitted, rows)


@pytest.mark.parametrize("skewness", [-0.4, 0, 0.4])
def test_a_paired_test_agrees_with_its_interval(skewness):
    jackknife = Jackknife(2.0, 12.0, skewness)
    for bound in jackknife.bounds(0):
        assert jackknife.p(-bound) == pytest.approx(0.05)


@pytest.mark.slow
@pytest.mark.parametrize(("patients", "errors", "repeated"), [(30, "normal", False), (60, "skewed", True)])
def test_confidence_intervals_hold_their_level(patients, errors, repeated):
    truth, other = (coverage.true_figures(errors, repeated, model) for model in ("estimate_ef", "other"))
    cohorts = (patients, errors, repeated, 600)
    for held in (
        coverage.coverage_of_metrics(*cohorts, truth),
        coverage.coverage_of_differences(*cohorts, truth - other),
    ):
        assert held.pop("spearman") >= 0.93  # about 99% at 30 patients: the jackknife is wide for ranks
        assert held[~held.between(0.925, 0.985)].to_dict() == {}  # 93% to 98%, and the simulation's error


@pytest.mark.parametrize("sign", [1, -1])
def test_one_dominant_patient_widens_an_interval_within_reason(sign):
    values = sign * np.append(np.random.default_rng(0).normal(size=99), 200)
    found = Jackknife.of((values.sum() - values) / 99)
    reach = abs(found.bounds(0)) / found.standard_error
    assert found.degrees_of_freedom < 2.1
    assert 4 < reach.min() < reach.max() < 7
    assert [found.p(-bound) for bound in found.bounds(0)] == pytest.approx([0.05, 0.05])
