import numpy as np
import pandas as pd
import pytest
from scipy import stats

from chordae.core.errors import InputError
from chordae.evaluation.baseline_table import describe
from chordae.evaluation.results import Group
from chordae.evaluation.subgroups import levels
from chordae.report.exports import metric_tables
from chordae.tasks.evaluation import evaluate
from chordae.tasks.evaluation_options import EvaluationOptions
from chordae.tasks.predictions import Predictions
from chordae.tasks.shortcut_audit import TOGETHER, audit_shortcuts
from evaluation import cohorts

WHOLE = Group("main", "all", "disease")


def run(frame, **options):
    return evaluate(Predictions.of(frame), EvaluationOptions(bootstrap=200, **options))


def table(frame, **options):
    return metric_tables(run(frame, **options))["metrics.csv"]


def test_the_order_of_rows_changes_nothing_and_the_seed_only_intervals():
    frame = cohorts.predictions(repeats=3)
    first = table(frame, by=["sex"])
    pd.testing.assert_frame_equal(first, table(frame.sample(frac=1, random_state=0), by=["sex"]), atol=1e-9)
    one, other = (run(frame, seed=seed).results[WHOLE].get("auroc") for seed in (0, 1))
    assert one.value == other.value
    assert one.lower != other.lower


@pytest.mark.parametrize("patients", [14, 300])
def test_copies_of_each_patients_row_add_no_certainty(patients):
    frame = cohorts.predictions(patients, prevalence=0.5).drop(columns="exam_id")
    once, copied = (
        run(pd.concat([frame] * copies), thresholds={"disease": 0.5}).results[WHOLE] for copies in (1, 4)
    )
    for metric in ("auroc", "auroc_delong", "auprc", "sensitivity", "ppv", "cil", "brier"):
        one, other = once.get(metric), copied.get(metric)
        assert (one.lower, one.upper) == pytest.approx((other.lower, other.upper), nan_ok=True)


def test_labels_and_subgroups_share_resamples_and_unknown_labels_are_left_out():
    frame = cohorts.predictions().assign(site="only")
    frame = frame.assign(y_twin=frame["y_disease"], p_twin=frame["p_disease"])
    frame = frame.assign(y_part=frame["y_disease"].where(frame["sex"] == "F"), p_part=frame["p_disease"])
    auroc = {(g.label, g.level): r.get("auroc") for g, r in run(frame, by=["site", "sex"]).results.items()}
    assert auroc["disease", "all"] == auroc["twin", "all"] == auroc["disease", "only"]
    assert auroc["part", "all"] == auroc["disease", "F"]


def test_small_and_one_class_groups_say_so():
    frame = cohorts.predictions()
    frame["site"] = np.select(
        [frame.index < 6, (frame["y_disease"] == 0) & (frame.index < 60)], ["tiny", "well"], "large"
    )
    frame.loc[280:, "site"] = None
    found = {group.level: result for group, result in run(frame, by=["site"]).results.items()}
    assert (found["tiny"].n, found["tiny"].events, found["tiny"].withheld) == (
        6,
        None,
        "fewer than 10 patients",
    )
    assert all(np.isnan(each.value) for each in found["tiny"].estimates.values())
    assert found["well"].get("auroc").note == "one class only"
    assert found["well"].get("prevalence").upper > found["well"].get("prevalence").value == 0
    assert found["missing"].n == 20


@pytest.mark.parametrize("patients", [4, 13, 400])
@pytest.mark.parametrize("scores", ["perfect", "reversed", "constant"])
def test_no_interval_has_zero_width_around_an_uncertain_figure(patients, scores):
    frame = cohorts.predictions(patients, prevalence=0.5)
    frame["p_disease"] = {"perfect": frame["y_disease"], "reversed": 1 - frame["y_disease"], "constant": 0.5}[
        scores
    ]
    metrics = table(frame, thresholds={"disease": 0.5})
    assert not (metrics["lower"] >= metrics["upper"]).any()
    assert not np.isinf(metrics[["value", "lower", "upper"]]).any(axis=None)
    auroc = metrics.set_index("metric").loc["auroc"]
    assert (
        auroc["lower"]
        <= auroc["value"]
        == {"perfect": 1, "reversed": 0, "constant": 0.5}[scores]
        <= auroc["upper"]
    )


def test_the_test_split_decides_neither_threshold_nor_calibrator():
    record = cohorts.study()
    rows = record.predictions.query("variant == 'main' and split == 'test'")
    point, result = (
        record.options.registered["disease"],
        run(record.predictions).results[Group("main", "test", "disease")],
    )
    assert result.get("specificity").value == pytest.approx(
        1 - point.decide(rows["p_disease"][rows["y_disease"] == 0]).mean()
    )
    assert result.get("mean_predicted", "platt_development").value == pytest.approx(
        point.risk(rows["p_disease"]).mean()
    )


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (np.arange(20, 100), ["under 39", "39 to under 59", "59 to under 79", "79 or more"]),
        ([10, 2, 1, np.nan], ["1", "2", "10", "missing"]),
        ([0] * 90 + list(range(1, 13)), ["under 3", "3 to under 6", "6 to under 9", "9 or more"]),
        ([True, False], ["False", "True"]),
        ([np.nan, np.nan], ["missing"]),
    ],
)
def test_levels(values, expected):
    assert list(levels(pd.Series(values)).cat.categories) == expected


@pytest.mark.parametrize("column", ["patient_id", "exam_id", "name"])
def test_a_column_that_would_name_patients_is_refused(column):
    frame = cohorts.predictions(13)
    with pytest.raises(InputError, match="identif"):
        run(frame.assign(name="Dr " + frame["patient_id"]), by=[column])


def test_baseline_tests_are_scipys_and_rare_values_are_not_named():
    frame = cohorts.predictions()
    group = frame["y_disease"]
    frame.loc[:9, "age"] = np.nan
    age = describe(frame, "age", group)
    assert age.p == pytest.approx(
        stats.kruskal(*(part.dropna() for _, part in frame["age"].groupby(group))).pvalue
    )
    assert age.quartiles.loc[0.5, 1] == frame["age"][group == 1].median()
    assert age.counts.loc["missing"].sum() == 10
    assert describe(frame, "sex", group).p == pytest.approx(
        stats.chi2_contingency(pd.crosstab(frame["sex"], group), correction=False).pvalue
    )
    frame.loc[0, "sex"] = "a telling remark"
    assert list(describe(frame, "sex", group).counts.index) == ["F", "M", "rarer values"]


def test_a_table_with_a_patient_a_cell_gets_fishers_test():
    frame = cohorts.predictions(15).assign(site=["a", "b", "c"] * 5)
    found = describe(frame, "site", pd.Series(frame.index // 3))
    assert (found.test, found.p) == ("Fisher, simulated", 1)


def test_the_audit_tells_a_model_that_counts_clips_from_one_that_does_not():
    record = cohorts.study(1200, 400)
    honest = record.predictions.query("variant == 'main'")
    noise = np.random.default_rng(0).random(len(honest))
    counting = honest.assign(p_disease=(record.acquisition["recordings"].to_numpy() + noise) / 100)

    def audit(frame):
        evaluation = evaluate(Predictions.of(frame), EvaluationOptions(bootstrap=100))
        found = audit_shortcuts(evaluation, record.acquisition)
        return {each.fact: each for each in found if each.split == "test"}

    fair, shortcut = audit(honest), audit(counting)
    assert list(fair) == ["recordings", "device", TOGETHER]
    assert fair["recordings"].alone.lower > 0.75
    assert fair["device"].alone.lower < 0.5 < fair["device"].alone.upper
    assert fair["recordings"].matched.lower > 0.7
    assert shortcut["recordings"].matched.lower < 0.5 < shortcut["recordings"].matched.upper
