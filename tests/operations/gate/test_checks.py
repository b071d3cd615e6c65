from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom
from sklearn.metrics import roc_auc_score

from chordae.core.errors import InputError
from chordae.evaluation.delong import paired_delong
from chordae.evaluation.gate_bounds import GateEstimate, Resamples, alpha_spent_at_look
from chordae.operations.gate.checks import TOO_FEW, unmet_preconditions
from chordae.tasks.binary.operating_point import Calibrator, fit_operating_point
from chordae.tasks.gate import Evidence, ScoredModel
from chordae.tasks.gate_checks import above, verdict_of
from chordae.tasks.gate_section import GateSection
from operations.gate.worlds import POLICY, SENSITIVITY, Classes, Labels, Masks, judged


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def named(checks, name):
    (check,) = (check for check in checks if check.name == name)
    return check


def refusals(checks):
    return [check.name for check in checks if check.verdict == "refused"]


def changed(model, **columns):
    return replace(model, rows=model.rows.assign(**columns))


@given(st.integers(1, 2000))
def test_the_levels_of_any_number_of_looks_stay_within_alpha(looks):
    assert sum(alpha_spent_at_look(0.05, look) for look in range(1, looks + 1)) == pytest.approx(
        0.05 * looks / (looks + 1)
    )


@pytest.mark.parametrize("level", [0.1, 0.025, 0.0005])
@pytest.mark.parametrize("floor", [0.5, 0.8, 0.95])
@pytest.mark.parametrize("cases", [30, 80, 400])
def test_a_sensitivity_at_the_floor_passes_no_more_often_than_the_level_by_exact_enumeration(
    cases, floor, level
):
    found = np.arange(cases + 1) / cases
    figures = (GateEstimate(share, np.sqrt(share * (1 - share) / cases), cases, 1 / cases) for share in found)
    passing = [above("", figure, floor, level).verdict == "passed" for figure in figures]
    assert binom.pmf(np.arange(cases + 1), cases, floor) @ passing <= level


def test_the_resampled_difference_is_delongs_with_patients_as_clusters(rng):
    cohort = Labels(rng, 600)
    a, b = (cohort.model(auroc).rows["p_sick"].to_numpy() for auroc in (0.8, 0.85))
    y, ids = cohort.y["sick"], cohort.patients.ids
    resamples, everyone = Resamples.of(ids, 4000, 0), np.ones(len(y), bool)
    figure = GateEstimate.of(resamples.auroc(everyone, y, a) - resamples.auroc(everyone, y, b), 180)
    assert figure.value == pytest.approx(roc_auc_score(y, a) - roc_auc_score(y, b))
    assert figure.standard_error == pytest.approx(paired_delong(y, a, b, ids).standard_error, rel=0.04)


@pytest.mark.parametrize("world", [Labels, Classes, Masks])
def test_repeating_every_row_adds_no_evidence(world, rng):
    cohort = world(rng, 300)
    models = [cohort.model(), cohort.model()]
    repeated = [replace(each, rows=pd.concat([each.rows] * 3, ignore_index=True)) for each in models]
    for once, thrice in zip(judged(*models), judged(*repeated), strict=True):
        assert (thrice.lower, thrice.upper) == pytest.approx((once.lower, once.upper))


def test_a_later_look_needs_more(rng):
    cohort = Labels(rng, 600)
    models = [cohort.model(), cohort.model()]
    assert [verdict_of(judged(*models, look=look)) for look in (1, 100)] == ["passed", "undecided"]


def test_two_faultless_models_on_few_patients_are_undecided(rng):
    cohort = Labels(rng, 220)
    models = [cohort.model(1 - 1e-12), cohort.model(1 - 1e-12)]
    check = named(judged(*models), "AUROC against the champion")
    assert (check.value, check.verdict) == (0, "undecided")


def test_where_an_equal_model_could_not_pass_the_gate_can_only_refuse(rng):
    cohort = Labels(rng, 220)
    champion = cohort.model(0.75)
    better, worse = (judged(cohort.model(auroc), champion) for auroc in (0.95, 0.51))
    assert (named(better, TOO_FEW).verdict, verdict_of(worse)) == ("undecided", "refused")


def test_labels_that_are_swapped_everywhere_do_not_vouch_for_a_reversed_model(rng):
    model = Labels(rng, 1000).model()
    champion = changed(model, y_sick=1 - model.rows["y_sick"])
    rows = champion.rows.assign(p_sick=1 - model.rows["p_sick"])
    challenger = ScoredModel(
        model.targets, rows, {"sick": fit_operating_point(rows["y_sick"], rows["p_sick"], 0.9)}
    )
    doubts = [check.name for check in judged(challenger, champion) if check.verdict != "passed"]
    assert doubts == ["The gate's labels for sick"]


@pytest.mark.parametrize("seed", range(3))
def test_a_class_that_is_underpredicted_does_not_pass(seed):
    cohort = Classes(np.random.default_rng(seed), 700)
    challenger = cohort.model()
    risks = challenger.rows.filter(like="p_") * [1, 1, 0.35]
    checks = judged(changed(challenger, **risks.div(risks.sum(axis=1), axis=0)), cohort.model())
    assert named(checks, "Calibration in the large for kind c").verdict != "passed"


def test_small_losses_cannot_add_up(rng):
    cohort = Labels(rng, 8000)
    checks = judged(*(cohort.model(auroc) for auroc in (0.79, 0.82, 0.85)))
    assert named(checks, "AUROC against the champion").verdict == "passed"
    assert named(checks, "AUROC against the reference").verdict == "refused"


@pytest.mark.parametrize(
    ("line", "fault"), [({"intercept": 1.5}, "in the large"), ({"slope": 0.2}, "in spread")]
)
def test_poor_calibration_is_refused_and_its_repair_passes(line, fault, rng):
    good = replace(Labels(rng, 1500).model(), network="the same")
    poor = replace(good, calibrators={"sick": replace(good.calibrators["sick"], **line)})
    assert f"Calibration {fault} for sick" in refusals(judged(poor, good))
    repair = judged(good, poor)
    assert (verdict_of(repair), named(repair, "AUROC against the champion").lower) == ("passed", 0)


def test_a_threshold_that_misses_cases_or_calls_everyone_is_refused(rng):
    cohort = Labels(rng, 1500)
    champion = cohort.model()
    assert "Sensitivity for sick" in refusals(judged(cohort.model(sensitivity=0.7), champion))
    assert refusals(judged(cohort.model(sensitivity=0.999), champion)) == [
        "Specificity for sick against the champion"
    ]
    without = replace(cohort.model(), calibrators={"sick": Calibrator(0, 1)})
    assert named(judged(without, champion), "Sensitivity for sick").verdict == "undecided"


def test_a_subgroup_that_is_clearly_worse_is_refused_although_the_whole_is_not(rng):
    cohort = Labels(rng, 6000)
    ids = cohort.patients.ids
    site = pd.Series(np.select([ids < 5, ids < 600], ["Tiny", "North"], "South"))
    challenger = cohort.model()
    scores = challenger.rows["p_sick"].mask(site == "North", cohort.model(0.65).rows["p_sick"])
    checks = judged(changed(challenger, p_sick=scores), cohort.model(), groups={"site": site})
    assert named(checks, "AUROC against the champion").verdict == "passed"
    assert "AUROC where site is North against the champion" in refusals(checks)
    assert not any("South" in name for name in refusals(checks))
    assert named(checks, "AUROC where site is a rare level against the champion").value is None


def test_one_label_cannot_be_lost_in_the_mean_and_unknown_labels_are_left_out(rng):
    cohort = Labels(rng, 3000, tuple("abcd"))
    champion, challenger = cohort.model(), changed(cohort.model(), p_d=cohort.model(0.75).rows["p_d"])
    unknown = champion.rows["y_a"].astype("Int64").mask(cohort.patients.ids % 3 == 0)
    checks = judged(changed(challenger, y_a=unknown), changed(champion, y_a=unknown))
    areas = [
        roc_auc_score(rows[f"y_{label}"], rows[f"p_{label}"])
        for model in (challenger, champion)
        for label in "abcd"
        for rows in [model.rows[unknown.notna() | (label != "a")]]
    ]
    mean = named(checks, "Mean AUROC against the champion")
    assert (mean.value, mean.verdict) == (pytest.approx(np.mean(areas[:4]) - np.mean(areas[4:])), "passed")
    assert "AUROC for d against the champion" in refusals(checks)


def test_exclusive_classes_are_each_held_against_the_rest(rng):
    cohort = Classes(rng, 1000)
    models = [cohort.model(missing=0.3), cohort.model()]
    ours, theirs = (
        roc_auc_score(m.rows["y_kind"], m.rows.filter(like="p_"), multi_class="ovr") for m in models
    )
    mean = named(judged(*models), "Mean AUROC against the champion")
    assert (mean.value, mean.verdict) == (pytest.approx(ours - theirs), "refused")
    timid = changed(models[1], **models[1].rows.filter(like="p_") / 4 + 0.25)
    assert refusals(judged(timid, models[1])) == [
        f"Brier score for kind {name} against the champion" for name in "abc"
    ]


def test_masks_are_judged_on_the_mean_patient_and_an_empty_one_counts_at_the_cap(rng):
    cohort = Masks(rng, 300)
    challenger, champion = cohort.model(missing=0.15), cohort.model()
    ours, theirs = (
        m.rows.fillna(POLICY.hd95_cap).groupby("patient_id").mean().mean() for m in (challenger, champion)
    )
    checks = judged(challenger, champion)
    assert [check.value for check in checks] == pytest.approx(list(ours - theirs))
    assert refusals(checks) == ["Dice against the champion", "HD95 (mm) against the champion"]
    assert refusals(judged(cohort.model(hd95=2), champion)) == ["HD95 (mm) against the champion"]
    assert verdict_of(judged(cohort.model(dice=0.05, hd95=-2), champion)) == "passed"


def test_too_few_patients_or_other_labels_are_named_before_any_look(rng):
    def unmet(challenger, champion, **policy):
        params = GateSection(**policy)
        return list(
            unmet_preconditions(Evidence(challenger, {"the champion": champion}, {}, params, SENSITIVITY))
        )

    model, masks = Labels(rng, 300, ("a", "b")).model(), Masks(rng, 29).model()
    rare = changed(model, y_b=(model.rows["patient_id"] < 3).astype(int))
    assert [each.split()[0] for each in unmet(rare, rare)] == ["b"]
    assert unmet(rare, rare, labels=["a"]) == []
    assert unmet(model, Labels(rng, 300).model()) == ["the champion predicts other labels or classes"]
    assert unmet(masks, masks) == ["29 patients have a mask, and 30 are needed"]
    assert "reach gate.hd95_cap" in unmet(masks, masks, min_patients=10, hd95_cap=4)[0]
    with pytest.raises(InputError, match="predicts a, b, and not 'c'"):
        unmet(model, model, labels=["c"])
