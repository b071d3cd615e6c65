"""Exclusive classes have a calibrator wherever a binary label has one."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax

from chordae.model.drift_reference import reference_of
from chordae.operations.drift.assessment import assess
from chordae.operations.drift.recalibration import refit_calibrators, updated_reference
from chordae.operations.transport.analysis import analyse
from chordae.operations.transport.recalibration import recalibrated
from chordae.tasks.binary.scores import calibrated_log_odds
from chordae.tasks.binary.transport import attributions
from chordae.tasks.calibration import fit_calibrators
from chordae.tasks.evaluation import evaluate
from chordae.tasks.evaluation_options import EvaluationOptions
from chordae.tasks.gate import ScoredModel
from chordae.tasks.predictions import Predictions
from chordae.tasks.task import Target
from chordae.tasks.transport import Site
from operations.gate.worlds import judged

CLASSES, SHARES = ("a", "b", "c"), (0.6, 0.3, 0.1)
TARGETS = (Target("kind", "classes", CLASSES),)


def patients(count, seed, shares=SHARES):
    """Scores that are twice too extreme, and blind to prevalence, as after training with class weights."""
    rng = np.random.default_rng(seed)
    truth = rng.choice(3, count, p=shares)
    raw = softmax(3 * rng.normal(1.5 * np.eye(3)[truth]), axis=1)
    rows = {"patient_id": [f"{seed}-{each}" for each in range(count)], "y_kind": np.array(CLASSES)[truth]}
    rows["exam_id"] = rows["patient_id"]
    return pd.DataFrame(rows).join(pd.DataFrame(raw, columns=CLASSES).add_prefix("p_kind_"))


def observed(rows):
    columns = {f"truth:kind_{name}": (rows["y_kind"] == name).astype(float) for name in CLASSES}
    return rows[["patient_id"]].assign(
        **columns, **{f"raw:kind_{name}": rows[f"p_kind_{name}"] for name in CLASSES}
    )


@pytest.fixture(scope="module")
def fitted():
    return fit_calibrators(patients(3000, 0), TARGETS, 0.9)


def test_it_finds_the_true_temperature_and_offsets(fitted):
    assert fitted["kind"].slope == pytest.approx(0.5, abs=0.03)
    assert fitted["kind"].offsets == pytest.approx(np.log(np.divide(SHARES, SHARES[0])), abs=0.15)


def test_with_two_classes_it_is_platt_scaling():
    rows = patients(60, 0)
    rows = rows.assign(y_a=(rows["y_kind"] == "a").astype(int), p_a=rows["p_kind_a"])
    rows = rows.assign(y_two=np.where(rows["y_a"], "a", "b"), p_two_a=rows["p_a"], p_two_b=1 - rows["p_a"])
    one, two = (
        calibrated_log_odds(fit_calibrators(rows, [target], 0.9), rows)
        for target in (Target("a", "binary"), Target("two", "classes", ("a", "b")))
    )
    assert two["two_a"] == pytest.approx(one["a"], abs=1e-5)


def test_separated_and_absent_classes_get_risks_strictly_between_0_and_1():
    rows = patients(20, 0).assign(
        y_kind=["a", "b"] * 10, p_kind_a=[1.0, 0] * 10, p_kind_b=[0, 1.0] * 10, p_kind_c=0.0
    )
    risks = expit(pd.DataFrame(calibrated_log_odds(fit_calibrators(rows, TARGETS, 0.9), rows)))
    assert risks.stack().between(0.001, 0.999).all()
    assert risks.sum(axis=1).to_numpy() == pytest.approx(1)


def test_evaluate_calibrates_from_development_and_out_of_fold_and_changes_no_call():
    test = patients(3000, 1).assign(split="test")
    table = Predictions.of(pd.concat([patients(3000, 0).assign(split="development"), test]))
    found = evaluate(table, EvaluationOptions(split="test", bootstrap=20))
    for group, result in found.of_kind("binary").leading.items():
        assert result.get("calibration_slope").value < 0.6
        for name in ("platt_development", "platt"):
            assert result.get("calibration_slope", name).value == pytest.approx(1, abs=0.12)
            assert abs(result.get("cil", name).value) < 0.02
        called = test.filter(like="p_").idxmax(axis=1) == f"p_{group.label}"
        assert result.get("sensitivity").value == pytest.approx(
            called[test["y_kind"] == group.label[-1]].mean()
        )


def test_the_gate_judges_the_calibrated_risks(fitted):
    rows = patients(3000, 1)
    stale = fit_calibrators(patients(3000, 0, SHARES[::-1]), TARGETS, 0.9)
    for calibrators, verdicts in ((fitted, {"passed"}), (stale, {"passed", "refused"})):
        model = ScoredModel(TARGETS, rows, calibrators)
        checks = [check for check in judged(model, model) if check.name.startswith("Calibration")]
        assert len(checks) == 6
        assert {check.verdict for check in checks} - {"undecided"} == verdicts


def test_drift_finds_their_risks_off_and_mends_them(fitted):
    reference = reference_of(observed(patients(3000, 0)), TARGETS, fitted)
    assert assess(reference, observed(patients(1000, 1)), TARGETS, fitted).finding == "stable"
    first, second = (observed(patients(1000, seed, (0.3, 0.3, 0.4))) for seed in (2, 3))
    found = assess(reference, first, TARGETS, fitted)
    assert found.finding == "recalibrate"
    mended = refit_calibrators(found.alarms, first, fitted)
    assert assess(updated_reference(reference, first, mended), second, TARGETS, mended).finding == "stable"


def test_transport_lays_their_offset_to_the_new_site_and_recalibrates(fitted):
    source, target = (
        Site(name="site", predictions=Predictions.of(patients(2000, seed, shares)), covariates=[])
        for seed, shares in ((1, SHARES), (2, (0.3, 0.3, 0.4)))
    )
    plan = EvaluationOptions(frozen=fitted, bootstrap=20)
    assert (
        attributions(analyse(target, source, plan, recalibrated=False))["kind_c", "registered"].owner
        == "the new site"
    )
    local = recalibrated("platt", TARGETS, target.predictions, plan)["kind"]
    assert local.offsets == pytest.approx(np.log([1, 1, 4 / 3]), abs=0.2)
