import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, fisher_exact, quantile_test
from sklearn.metrics import roc_auc_score
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_effectsize

from chordae.evaluation.distributions import distribution_of
from chordae.evaluation.drift_checks import (
    CALIBRATION,
    DISCRIMINATION,
    Counts,
    DriftCheck,
    distribution_check,
    holm_by_group,
    with_significance,
)
from chordae.model.drift_reference import reference_of
from chordae.operations.drift.assessment import Assessment, assess
from chordae.operations.drift.recalibration import refit_calibrators, updated_reference
from chordae.operations.drift.timeline import timeline
from chordae.tasks.drift import Drift
from chordae.tasks.drift_observations import one_per_patient
from chordae.tasks.drift_reference import Reference
from chordae.tasks.task import Target
from operations.drift.worlds import CHANGES, READ, TARGETS, simulate, trained, world


def not_above_5_per_cent(alarms):
    return binomtest(sum(alarms), len(alarms), 0.05, alternative="greater").pvalue > 0.05


def labelled(observed):
    return Drift.of(TARGETS[0]).labelled(observed, {})["common"]


@pytest.fixture(scope="module")
def developed():
    return trained(np.random.default_rng(0), 600)


@pytest.mark.slow
def test_false_alarms_over_all_checks_are_not_above_5_per_cent():
    """Even counting the changes that are too slight to raise one."""
    runs = [simulate(seed, *sizes) for sizes in ((60, 40), (100, 800), (400, 400)) for seed in range(15)]
    assert len({check.group for run in runs for check in run.checks if check.made}) == 7
    assert not_above_5_per_cent([any(check.significant for check in run.checks) for run in runs])


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, n: rng.standard_cauchy(n),
        lambda rng, n: rng.poisson(1.5, n),
        lambda rng, n: (rng.zipf(1.3, n) % 300).astype(str),
    ],
    ids=["heavy tails", "ties", "many rare levels"],
)
def test_one_variables_p_value_holds_its_level(draw):
    rng, alarms = np.random.default_rng(0), []
    for before, now in [(30, 1000), (500, 15), (200, 200)] * 60:
        reference = distribution_of(pd.Series(draw(rng, before)))
        if reference:
            alarms.append(
                distribution_check("", "", reference, reference.values_in(pd.Series(draw(rng, now)))).p
                <= 0.05
            )
    assert not_above_5_per_cent(alarms)


@pytest.mark.parametrize(
    ("changes", "finding", "alarm"),
    [
        *zip(
            CHANGES.values(),
            ["shifted", "shifted", "recalibrate", "recalibrate", "retrain"],
            [
                "covariates age",
                "acquisition device",
                "prevalence common",
                "scores p_common",
                "discrimination common",
            ],
            strict=True,
        )
    ],
)
def test_each_change_gets_its_finding(developed, changes, finding, alarm):
    found = assess(developed[0], world(np.random.default_rng(1), 800, **changes), TARGETS, developed[1], READ)
    assert found.finding == finding
    assert alarm in [f"{check.group} {check.name}" for check in found.alarms]


def test_without_labels_no_remedy_is_named(developed):
    observed = world(np.random.default_rng(1), 400, offset=-1).filter(regex="^(?!truth)")
    assert assess(developed[0], observed, TARGETS, developed[1]).finding == "shifted"


@pytest.mark.parametrize(
    ("changes", "threshold_moves"), [({"prevalence": 0.15}, False), ({"offset": -1}, True)]
)
def test_recalibration_mends_what_it_is_said_to_in_new_patients(developed, changes, threshold_moves):
    (reference, calibrators), rng = developed, np.random.default_rng(1)
    observed = world(rng, 800, **changes)
    points = refit_calibrators(
        assess(reference, observed, TARGETS, calibrators).alarms, observed, calibrators
    )
    assert (points["common"].threshold != calibrators["common"].threshold) == threshold_moves
    mended = updated_reference(reference, observed, points)
    assert mended.outcomes["common"]["auroc"] == reference.outcomes["common"]["auroc"]
    assert not assess(mended, world(rng, 800, **changes), TARGETS, calibrators | points).miscalibrated


def test_a_lost_ranking_does_not_pass_for_miscalibration():
    fall = DriftCheck(DISCRIMINATION, "a", p=0.02, material=True)
    off = DriftCheck(CALIBRATION, "a", p=1e-6, material=True, significant=True)
    assert [Assessment(checks, 0.05).finding for checks in ([fall], [off], [fall, off])] == [
        "stable",
        "recalibrate",
        "retrain",
    ]


def test_many_miscalibrated_labels_do_not_add_up_to_a_retrain():
    def finding(chances):
        falls = [
            DriftCheck(DISCRIMINATION, str(label), p=p, material=True) for label, p in enumerate(chances)
        ]
        off = [DriftCheck(CALIBRATION, own.name, p=1e-9, material=True) for own in falls]
        return Assessment(with_significance([*falls, *off], 0.05), 0.05).finding

    assert not_above_5_per_cent(
        [finding(own) == "retrain" for own in np.random.default_rng(0).random((200, 12))]
    )


def test_one_patients_many_examinations_are_one_patient(developed):
    observed = world(np.random.default_rng(2), 200)
    odd = observed.iloc[[0] * 500].assign(exam_id=list(map(str, range(500))), **{"covariates:age": 99})
    assert (
        assess(developed[0], pd.concat([observed, odd], ignore_index=True), TARGETS, developed[1]).finding
        == "stable"
    )
    assert assess(developed[0], odd, TARGETS, developed[1]).finding == "too_few"
    pd.testing.assert_frame_equal(one_per_patient(observed), one_per_patient(observed[::-1]))


def test_a_real_but_tiny_change_is_slight():
    rng = np.random.default_rng(0)
    before = distribution_of(pd.Series(rng.normal(size=20_000)))
    assert (
        holm_by_group([distribution_check("", "", before, rng.normal(0.1, size=20_000))], 0.05)[0].state
        == "slight"
    )


def test_only_a_covariate_that_is_read_alarms_by_its_absence(developed):
    observed = world(np.random.default_rng(2), 200).drop(columns="covariates:marker")
    assert not assess(developed[0], observed, TARGETS, developed[1]).alarms
    (alarm,) = assess(developed[0], observed, TARGETS, developed[1], READ).alarms
    assert (alarm.name, alarm.measure, alarm.current) == ("marker", "share: missing", 1)


def test_worse_masks_call_for_retraining_and_better_ones_do_not():
    rng, names = np.random.default_rng(0), list(map(str, range(100)))

    def masks(errors):
        dice = rng.beta(60, errors, 100)
        return pd.DataFrame(
            {
                "patient_id": names,
                "exam_id": names,
                "accuracy:dice": dice,
                "accuracy:hd95_mm": 50 * (1 - dice),
            }
        )

    targets = [Target("mask", "masks")]
    reference = reference_of(masks(4), targets, {})
    assert [check.name for check in assess(reference, masks(8), targets, {}).degraded] == ["dice", "hd95_mm"]
    assert assess(reference, masks(2), targets, {}).finding == "stable"


def test_a_task_that_overrides_nothing_watches_its_absolute_error():
    rng, drift = np.random.default_rng(0), Drift(Target("age", "number"))

    def estimates(error):
        truth = rng.normal(60, 10, 200)
        return pd.DataFrame(
            {"patient_id": range(200), "truth:age": truth, "raw:age": rng.normal(truth, error)}
        )

    reference = Reference(patients=200, distributions={"accuracy": {}}, outcomes={})
    drift.add_to(reference, estimates(5), {}, None)
    better, worse = (
        with_significance(list(drift.checks(reference, estimates(each), {})), 0.05) for each in (3, 9)
    )
    assert [Assessment(checks, 0.05).finding for checks in (better, worse)] == ["stable", "retrain"]
    assert not list(drift.checks(reference, estimates(5).drop(columns="truth:age"), {}))
    (point,) = drift.timeline(reference, estimates(9), {})
    assert point.estimate.lower > point.reference


@given(st.data(), st.integers(1, 300), st.integers(1, 300))
def test_shares_are_compared_as_scipy_and_statsmodels_do(data, of_before, of_now):
    before, now = data.draw(st.integers(0, of_before)), data.draw(st.integers(0, of_now))
    counts, table = (
        Counts(np.array([before]), of_before, np.array([now]), of_now),
        [[now, of_now - now], [before, of_before - before]],
    )
    for towards, alternative in ((1, "greater"), (-1, "less")):
        assert counts.p(towards)[0] == pytest.approx(fisher_exact(table, alternative).pvalue)
    assert counts.sizes()[0] == pytest.approx(proportion_effectsize(now / of_now, before / of_before))


@given(st.lists(st.floats(-1e9, 1e9) | st.sampled_from([0.0, 224.0]), min_size=10, max_size=60))
def test_a_sample_does_not_differ_from_its_own_stored_distribution(values):
    made = distribution_of(column := pd.Series(values))
    stored = type(made).model_validate_json(made.model_dump_json())
    check = distribution_check("", "", stored, stored.values_in(column))
    assert (check.p, check.reference) == (1, check.current)


def test_rare_levels_and_extremes_are_not_stored_and_spellings_agree():
    stored = distribution_of(pd.Series(["F"] * 9 + ["Male"] * 8 + ["Ann Smith"], name="covariates:sex"))
    assert [(share.value, share.patients) for share in stored.shares] == [
        ("female", 9),
        ("male", 8),
        (None, 1),
    ]
    assert stored.count(stored.values_in(pd.Series(["female", "M", "m", "x"], name="sex"))).tolist() == [
        1,
        2,
        1,
    ]
    assert [share.value for share in distribution_of(pd.Series([*range(19), 107])).shares] == [4.5, 9.5, 14.5]
    assert distribution_of(pd.Series(range(9))) is None


def test_groups_share_alpha_and_holm_divides_each_part():
    checks = [DriftCheck("a", "", p=p) for p in (0.04, 0.001, 0.01)] + [
        DriftCheck("b", "", p=0.02),
        DriftCheck("c", ""),
    ]
    expected = [*2 * multipletests([0.04, 0.001, 0.01], method="holm")[1], 0.04, np.nan]
    assert [check.p_adjusted for check in holm_by_group(checks, 0.05)] == pytest.approx(expected, nan_ok=True)


def test_performance_has_its_own_alpha_only_once_something_else_has_moved():
    off = DriftCheck(CALIBRATION, "a", p=0.04, material=True)
    quiet, moved = (
        Assessment(with_significance([DriftCheck("b", "", p=p, material=True), off], 0.05), 0.05)
        for p in (0.03, 0.02)
    )
    assert (quiet.finding, len(quiet.near_alarms), moved.finding) == ("stable", 1, "recalibrate")


def test_the_figures_are_those_of_scikit_learn_statsmodels_and_scipy(developed):
    (reference, calibrators), observed = developed, world(np.random.default_rng(3), 500, offset=1)
    rows = labelled(observed)
    y, log_odds = rows.y.astype(int), calibrators["common"].log_odds(rows.raw)
    expected = {
        "prevalence": y.mean(),
        "AUROC": roc_auc_score(y, log_odds),
        "sensitivity": (rows.raw[y == 1] >= calibrators["common"].threshold).mean(),
        "calibration intercept": sm.GLM(y, np.ones(len(y)), sm.families.Binomial(), offset=log_odds)
        .fit()
        .params[0],
        "calibration slope": sm.GLM(y, sm.add_constant(log_odds), sm.families.Binomial()).fit().params[1],
    }
    checks = assess(reference, observed, TARGETS, calibrators).checks
    assert {own.measure: own.current for own in checks if own.name == "common"} == pytest.approx(
        expected, abs=1e-5
    )

    by_month = (
        timeline(reference, observed, TARGETS, calibrators)
        .set_index(["period", "name", "measure"])
        .sort_index()
    )
    march = observed[observed["acquired_at"].dt.month == 3]
    rows, scores = labelled(march), one_per_patient(march)["scores:p_common"]
    assert by_month.loc[("2025-03-01", "common", "AUROC"), "value"].item() == pytest.approx(
        roc_auc_score(rows.y, rows.raw)
    )
    bounds = by_month.loc[("2025-03-01", "p_common", "median"), ["lower", "upper"]]
    assert bounds.to_numpy().ravel().tolist() == pytest.approx(
        list(quantile_test(scores).confidence_interval())
    )
