from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_rel
from sklearn.metrics import cohen_kappa_score, mean_absolute_error

from chordae.core.errors import InputError
from chordae.operations.gate import findings
from chordae.operations.gate.checks import unmet_preconditions
from chordae.tasks.gate import Evidence, ScoredModel
from chordae.tasks.gate_checks import verdict_of
from chordae.tasks.gate_section import GateSection, hashed_policy
from chordae.tasks.number.prediction_interval import PredictionInterval
from chordae.tasks.task import Target
from operations.gate.test_checks import changed, named, refusals
from operations.gate.worlds import GRADE, POLICY, SENSITIVITY, Grades, Mixed, Numbers, judged

MAE, KAPPA = (
    f"{name} against the champion" for name in ("Relative MAE for age", "Quadratic kappa for grade")
)
IN_UNITS = ["y_age", "estimate_age", "lower_age", "upper_age"]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def unmet(challenger, champion, policy=POLICY):
    return list(
        unmet_preconditions(Evidence(challenger, {"the champion": champion}, {}, policy, SENSITIVITY))
    )


def test_the_differences_are_scikit_learns(rng):
    cohort = Mixed(rng, 400)
    models = cohort.model(age={"times": 1.2}, grade={"noise": 1}), cohort.model()
    checks, (ours, theirs) = judged(*models), (each.rows.dropna(subset="y_age") for each in models)
    errors = [mean_absolute_error(rows["y_age"], rows["estimate_age"]) for rows in (ours, theirs)]
    assert named(checks, MAE).value == pytest.approx(errors[0] / errors[1] - 1)
    kappas = [
        cohen_kappa_score(rows["y_grade"], rows["call_grade"], labels=GRADE.classes, weights="quadratic")
        for rows in (each.rows.dropna(subset="y_grade") for each in models)
    ]
    assert named(checks, KAPPA).value == pytest.approx(kappas[0] - kappas[1])


def test_a_margin_in_the_labels_unit_gives_the_paired_t_interval_for_one_network(rng):
    cohort = Numbers(rng, 500, rows=(1, 1, 1))
    models = [replace(cohort.model(times), network="the same") for times in (1.1, 1)]
    errors = [abs(each.rows["estimate_age"] - cohort.truth) for each in models]
    for margin, verdict in ((1.0, "passed"), (0.3, "refused")):
        policy = GateSection(mae_margin_in_units={"age": margin})
        check = named(judged(*models, policy=policy), "MAE for age against the champion")
        assert (check.lower, check.upper) == pytest.approx(
            ttest_rel(*errors).confidence_interval(), abs=0.015
        )
        assert check.verdict == verdict
    with pytest.raises(InputError, match=r"mae_margin_in_units.* age, and not 'aeg'"):
        unmet(*models, GateSection(mae_margin_in_units={"aeg": 1}))


@pytest.mark.parametrize("unit", [1e-6, 1e4])
def test_no_default_depends_on_the_labels_unit(unit, rng):
    cohort = Numbers(rng, 300)
    models = [cohort.model(bias=1), cohort.model()]
    scaled = [changed(each, **(each.rows[IN_UNITS] - 40) * unit) for each in models]
    for check, other in zip(judged(*models), judged(*scaled), strict=True):
        assert (other.lower, other.upper) == pytest.approx((check.lower, check.upper))


@pytest.mark.parametrize("world", [Numbers, Grades])
def test_repeating_every_row_adds_no_evidence(world, rng):
    cohort = world(rng, 300)
    models = [cohort.model(), cohort.model()]
    repeated = [replace(each, rows=pd.concat([each.rows] * 3, ignore_index=True)) for each in models]
    for once, thrice in zip(judged(*models), judged(*repeated), strict=True):
        assert (thrice.lower, thrice.upper) == pytest.approx((once.lower, once.upper))


@pytest.mark.parametrize(
    ("changes", "refused"),
    [
        ({"age": {"times": 1.25}, "grade": {"noise": 0.3}, "sick": {"auroc": 0.95}}, MAE),
        ({"age": {"times": 0.5}, "grade": {"noise": 1.1}, "sick": {"auroc": 0.95}}, KAPPA),
        (
            {"age": {"times": 0.5}, "grade": {"noise": 0.3}, "sick": {"auroc": 0.75}},
            "AUROC against the champion",
        ),
    ],
)
def test_gains_on_two_kinds_of_label_do_not_make_up_for_the_third(changes, refused, rng):
    cohort = Mixed(rng, 1200)
    assert refused in refusals(judged(cohort.model(**changes), cohort.model()))


def test_nor_does_one_number_make_up_for_another(rng):
    cohort = Numbers(rng, 800)

    def model(age, height):
        other = cohort.model(height).rows[IN_UNITS].rename(columns=lambda name: name.replace("age", "身長"))
        return ScoredModel(
            (Target("age", "number"), Target("身長", "number")), cohort.model(age).rows.join(other)
        )

    checks = judged(model(1.25, 0.5), model(1, 1))
    assert refusals(checks)[0] == MAE
    tracked = findings.metrics(checks)
    assert tracked["relative_mae_against_the_champion_for_age"] == named(checks, MAE).value
    assert len(tracked) == 3 * sum(not check.is_guard for check in checks)


def test_a_label_that_is_left_out_is_still_guarded_or_may_be_wholly_unknown(rng):
    cohort, policy = Mixed(rng, 1200), GateSection(bootstrap=200, labels=["sick"])
    models = cohort.model(age={"times": 1.3}, grade={"noise": 1.2}), cohort.model()
    assert {MAE, KAPPA} <= set(refusals(judged(*models, policy=policy)))
    unknown = [changed(each, y_age=np.nan, y_grade=None) for each in models]
    assert verdict_of(judged(*unknown, policy=policy)) == "passed"
    assert unmet(*unknown) == [
        "age is known for 0 patients, and needs 30",
        "grade_at_least_mild has 0 patients on its rarer side, and needs 30",
    ]


def test_a_bias_in_one_subgroup_breaks_a_guard_though_the_error_falls(rng):
    cohort = Numbers(rng, 800)
    groups = cohort.patients.groups()
    checks = judged(cohort.model(0.6, bias=4 * (groups["age"] == 1)), cohort.model(), groups=groups)
    assert named(checks, MAE).verdict == "passed"
    assert "Relative bias for age where age is 1 against the champion" in refusals(checks)


@pytest.mark.parametrize(
    ("coverage", "refused"),
    [(0.7, "Interval coverage for age"), (0.9999, "Relative interval score for age against the champion")],
)
def test_intervals_must_keep_their_promise_without_being_needlessly_wide(coverage, refused, rng):
    cohort = Numbers(rng, 800)
    assert refusals(judged(cohort.model(coverage=coverage), cohort.model()))[0] == refused


def test_estimates_that_shrink_from_a_cut_off_break_its_guard(rng):
    cohort, fitted = Numbers(rng, 1500), {"age": PredictionInterval(10, 60, 500, ("age<45",))}
    champion = replace(cohort.model(), calibrators=fitted)
    checks = judged(
        replace(champion, calibrators={"age": replace(fitted["age"], offset=18, slope=0.7)}), champion
    )
    assert named(checks, MAE).verdict == "passed"
    assert refusals(checks) == ["Sensitivity for age_under_45 against the champion"]


def test_a_model_that_equals_a_useless_champion_does_not_pass(rng):
    numbers, grades = Numbers(rng, 800).model(times=2.4), Grades(rng, 800).model(noise=1000)
    assert refusals(judged(numbers, numbers)) == ["Gain over the median for age"]
    assert named(judged(grades, grades), "Agreement beyond chance for grade").verdict != "passed"


def test_a_constant_does_not_pass_by_beating_the_mean_of_a_skewed_label(rng):
    model = Numbers(rng, 1000).model()
    truth = rng.lognormal(3, 1, len(model.rows))
    constant = replace(model, rows=model.rows.assign(y_age=truth, estimate_age=np.exp(3)))
    assert abs(truth - np.exp(3)).mean() < 0.92 * abs(truth - truth.mean()).mean()
    assert named(judged(constant, constant), "Gain over the median for age").verdict != "passed"


@pytest.mark.parametrize(("offset", "slope", "sign"), [(0, 12, "unit may differ"), (90, -0.5, "miscoded")])
def test_labels_in_another_unit_or_direction_vouch_for_nothing(offset, slope, sign, rng):
    champion = Numbers(rng, 500).model(times=0.5)
    champion = changed(champion, estimate_age=60 + (champion.rows["estimate_age"] - 60) / 2)
    challenger = changed(champion, **offset + slope * champion.rows[IN_UNITS[:2]])
    checks = judged(challenger, changed(champion, y_age=challenger.rows["y_age"]))
    assert sign in named(checks, "The gate's labels for age").finding


def test_reversed_grades_vouch_for_nothing(rng):
    model = Grades(rng, 400).model()
    model = changed(
        model, y_grade=model.rows["y_grade"].map(dict(zip(GRADE.classes, GRADE.classes[::-1], strict=True)))
    )
    assert any("miscoded" in check.finding for check in judged(model, model))


def test_a_grade_that_the_gate_lacks_does_not_stop_it(rng):
    cohort = Grades(rng, 800)
    cohort.severity = cohort.severity.clip(max=1.2)
    models = [cohort.model(fitted_on=1000) for _ in range(2)]
    assert "severe" not in set(models[0].rows["y_grade"])
    assert verdict_of(judged(*models)) == "passed"


def test_the_new_limits_enter_a_decisions_hash_only_once_they_are_set():
    new = {"mae_margin": 0.2, "mae_margin_in_units": {"age": 1}, "coverage_floor": 0.7, "kappa_margin": 0.2}
    assert not new.keys() & hashed_policy(GateSection()).keys()
    assert hashed_policy(GateSection(**new)) == hashed_policy(GateSection()) | new
