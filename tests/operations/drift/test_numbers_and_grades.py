from dataclasses import replace
from datetime import datetime

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.stats import sem
from sklearn.metrics import cohen_kappa_score, mean_absolute_error, roc_auc_score

from chordae.model.drift_reference import reference_of
from chordae.operations.drift.assessment import assess
from chordae.operations.drift.recalibration import refit_calibrators, updated_reference
from chordae.operations.drift.report import drift_page
from chordae.operations.drift.result import DriftResult
from chordae.operations.drift.timeline import timeline
from chordae.operations.drift.window import Span, Window
from chordae.tasks.calibration import with_calls
from chordae.tasks.drift_observations import one_per_patient
from chordae.tracking.pinning import Pinned
from operations.drift.mixed_world import CHANGES, GRADES, TARGETS, predictions, simulate, trained, world
from operations.drift.test_statistics import not_above_5_per_cent

BIASED, SPREAD, ERRING, HARSHER, NOISIER = CHANGES.values()


@pytest.fixture(scope="module")
def developed():
    return trained(np.random.default_rng(0), 600)


def result_of(developed, observed):
    reference, calibrators = developed
    found, points = (each(reference, observed, TARGETS, calibrators) for each in (assess, timeline))
    window = Window("a cohort", Span(), observed, observed)
    return DriftResult(Pinned("model"), TARGETS, "", True, reference, window, found, points, datetime.min)


@pytest.mark.slow
def test_false_alarms_are_not_above_5_per_cent():
    runs = [simulate(seed, *sizes) for sizes in ((60, 40), (100, 800), (400, 400)) for seed in range(15)]
    assert not_above_5_per_cent([any(check.significant for check in run.checks) for run in runs])


@pytest.mark.parametrize(
    ("changes", "finding", "name"),
    [
        (BIASED, "recalibrate", "age"),
        ({"bias": 40}, "recalibrate", "age"),
        (SPREAD, "recalibrate", "age"),
        (ERRING, "retrain", "age"),
        ({"scale": -1}, "retrain", "age"),
        (HARSHER, "recalibrate", "grade"),
        (NOISIER, "retrain", "grade"),
    ],
)
def test_each_change_gets_its_remedy_and_blames_its_own_label(developed, changes, finding, name):
    found = assess(developed[0], world(np.random.default_rng(1), 600, **changes), TARGETS, developed[1])
    assert found.finding == finding
    assert {check.label for check in found.alarms if check.label} == {name}


@pytest.mark.parametrize("changes", [BIASED | SPREAD, {"harsher": 0.25}, {"harsher": 1}])
def test_recalibration_mends_what_it_is_said_to_in_new_patients(developed, changes):
    (reference, calibrators), rng = developed, np.random.default_rng(2)
    first, later = world(rng, 1000, **changes), world(rng, 1000, prefix="L", **changes)
    found = assess(reference, first, TARGETS, calibrators)
    (name,) = refitted = refit_calibrators(found.alarms, first, calibrators)
    if name == "grade":
        has_lost_kappa = any(check.measure == "quadratic kappa" for check in found.alarms)
        assert (refitted[name].thresholds != calibrators[name].thresholds) == has_lost_kappa
        assert has_lost_kappa == (changes["harsher"] == 1)
    mended = assess(updated_reference(reference, first, refitted), later, TARGETS, calibrators | refitted)
    assert mended.finding in ("stable", "shifted")


def test_the_figures_are_those_of_scikit_learn_and_statsmodels(developed):
    observed = one_per_patient(world(np.random.default_rng(3), 300, bias=2))
    checks = assess(developed[0], observed, TARGETS, developed[1]).checks
    figures = {(check.name, check.measure): check.current for check in checks}
    rows = with_calls(developed[1], predictions(observed))
    ages, graded = rows.dropna(subset="y_age"), rows.dropna(subset="y_grade")
    line = sm.OLS(ages["y_age"], sm.add_constant(ages["estimate_age"])).fit()
    severe = graded["y_grade"].isin(GRADES[2:]), graded["p_grade_moderate"] + graded["p_grade_severe"]
    kappa = cohen_kappa_score(graded["y_grade"], graded["call_grade"], labels=GRADES, weights="quadratic")
    expected = {
        ("age", "bias"): (ages["estimate_age"] - ages["y_age"]).mean(),
        ("age", "calibration slope"): line.params["estimate_age"],
        ("age", "error about the best line"): line.resid.abs().mean() * np.sqrt(line.nobs / line.df_resid),
        ("age", "interval coverage"): ages["y_age"].between(ages["lower_age"], ages["upper_age"]).mean(),
        ("grade", "quadratic kappa"): kappa,
        ("grade_at_least_moderate", "AUROC"): roc_auc_score(*severe),
    }
    assert {key: figures[key] for key in expected} == pytest.approx(expected, rel=1e-5)
    stored = reference_of(observed, TARGETS, developed[1]).outcomes["age"]["mae"]
    assert (stored["value"], stored["standard_error"]) == pytest.approx(
        (
            mean_absolute_error(ages["y_age"], ages["estimate_age"]),
            sem(abs(ages["y_age"] - ages["estimate_age"])),
        ),
        rel=1e-5,
    )


def test_a_searchs_luck_is_taken_off_the_reference(developed):
    observed, trials = world(np.random.default_rng(4), 200), [0.6, 0.58, 0.55]
    plain, searched = (reference_of(observed, TARGETS, developed[1], each).outcomes for each in ((), trials))
    assert searched["age"]["residual"]["value"] > plain["age"]["residual"]["value"]
    assert searched["grade"]["value"] < plain["grade"]["value"]


@pytest.mark.parametrize("unknown", ["age", "grade", "af"])
def test_a_label_that_nobody_has_is_neither_checked_nor_in_the_way(developed, unknown):
    observed = world(np.random.default_rng(5), 500, bias=5, harsher=0.5)
    observed = observed.drop(columns=observed.filter(like=f"truth:{unknown}").columns)
    found = assess(developed[0], observed, TARGETS, developed[1])
    assert {check.label for check in found.checks} == {"", "age", "grade", "af"} - {unknown}
    assert set(refit_calibrators(found.alarms, observed, developed[1])) == {"age", "grade"} - {unknown}


def test_the_report_speaks_of_each_kind_in_its_own_words(developed):
    result = result_of(developed, world(np.random.default_rng(6), 600, bias=5, harsher=0.5))
    assert "the estimates or intervals for age and the risks or calls for grade_at_least_" in result.headline
    assert "The error about the best line of age may still have risen by up to" in result.detail
    assert {"mean absolute error", "bias", "interval coverage", "quadratic kappa"} < set(
        result.timeline["measure"]
    )
    (over_time,) = (each for each in drift_page(result).sections if each.title == "Over time")
    assert any("within their prediction intervals" in chart.caption for chart in over_time.blocks[1:])
    erring = assess(developed[0], world(np.random.default_rng(6), 600, **ERRING), TARGETS, developed[1])
    assert "the error about the best line of age rose from" in replace(result, assessment=erring).headline
