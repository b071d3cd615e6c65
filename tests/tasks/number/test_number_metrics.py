"""Each metric of a number against an independent implementation."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics as sklearn
from statsmodels.stats.proportion import proportion_confint

from chordae.evaluation.resampling import Bootstrap
from chordae.tasks.metrics import Metrics
from tasks.number.simulated import evaluated, figures, labelled, simulate


def references(rows, mean):
    y, estimate = rows["y_ef"].to_numpy(), rows["estimate_ef"].to_numpy()
    errors, r = estimate - y, stats.pearsonr(y, estimate).statistic
    scale, shift = estimate.std() / y.std(), errors.mean() / np.sqrt(estimate.std() * y.std())
    mae, of_mean = sklearn.mean_absolute_error(y, estimate), sklearn.mean_absolute_error(y, 0 * y + mean)
    return {
        "mae": mae,
        "baseline_mae": of_mean,
        "mae_minus_baseline": mae - of_mean,
        "rmse": sklearn.root_mean_squared_error(y, estimate),
        "r2": sklearn.r2_score(y, estimate),
        "pearson": r,
        "spearman": stats.spearmanr(y, estimate).statistic,
        "bias": errors.mean(),
        "loa_lower": errors.mean() - 1.96 * stats.tstd(errors),
        "loa_upper": errors.mean() + 1.96 * stats.tstd(errors),
        "ccc": r * 2 / (scale + 1 / scale + shift**2),  # Lin's precision times accuracy
        "calibration_slope": stats.linregress(estimate, y).slope,
        "interval_coverage": rows["y_ef"].between(rows["lower_ef"], rows["upper_ef"]).mean(),
    }


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-6, 0), (1, 1e6)])
def test_the_metrics_equal_their_references_in_any_unit(scale, offset):
    rows, columns = simulate(40, repeated=True), ["y_ef", "estimate_ef", "lower_ef", "upper_ef"]
    rows[columns] = rows[columns].round() * scale + offset  # with ties
    found = figures(evaluated(rows))
    expected = references(rows, rows["y_ef"].mean())
    assert found["value"][list(expected)].to_dict() == pytest.approx(expected, rel=1e-7, abs=0)
    found = found.drop("interval_width")
    assert ((found["lower"] < found["value"]) & (found["value"] < found["upper"])).all()


def test_a_resample_equals_the_references_on_its_repeated_rows():
    import pingouin

    given = labelled(rows := simulate(25, repeated=True).round())
    (sample,), (counts,) = Metrics.of(given.target).samples(given), Bootstrap(25, 3).counts()
    found = sample.statistic()(counts)
    for resample in range(3):
        drawn = rows.loc[rows.index.repeat(counts[given.patient, resample])].reset_index(drop=True)
        long = drawn[["y_ef", "estimate_ef"]].melt(ignore_index=False).reset_index()
        iccs = pingouin.intraclass_corr(long, "index", "variable", "value").set_index("Type")["ICC"]
        icc = iccs.filter(["ICC2", "ICC(A,1)"]).item()
        expected = references(drawn, rows["y_ef"].mean()) | {"icc": icc}
        assert {name: found[name][resample] for name in expected} == pytest.approx(expected)


def test_the_interval_of_the_coverage_is_wilsons_and_a_copied_row_adds_nothing():
    rows = simulate(50).drop(columns="exam_id")
    covered = rows["y_ef"].between(rows["lower_ef"], rows["upper_ef"]).sum()
    once, thrice = (figures(evaluated(pd.concat([rows] * n))) for n in (1, 3))
    bounds, names = ["lower", "upper"], ["mae", "rmse", "r2", "pearson", "spearman", "interval_coverage"]
    assert list(once.loc[names[-1], bounds]) == pytest.approx(
        proportion_confint(covered, 50, method="wilson")
    )
    assert thrice.loc[names, bounds].to_numpy() == pytest.approx(once.loc[names, bounds].to_numpy())


@pytest.mark.parametrize(
    ("cut_off", "label", "holds", "sign"),
    [
        ("ef<50", "ef_under_50", lambda x: x < 50, -1),
        ("EF <= 50", "ef_at_most_50", lambda x: x <= 50, -1),
        ("ef>57.5", "ef_over_57.5", lambda x: x > 57.5, 1),
        ("ef≥60", "ef_at_least_60", lambda x: x >= 60, 1),
    ],
)
def test_a_cut_off_is_a_binary_label_without_risks(cut_off, label, holds, sign):
    rows = simulate(120).round()
    found = figures(evaluated(rows, cut_off), label)["value"]
    y, called = holds(rows["y_ef"]), holds(rows["estimate_ef"])
    assert found["auroc"] == pytest.approx(sklearn.roc_auc_score(y, sign * rows["estimate_ef"]))
    assert found["sensitivity"] == pytest.approx(sklearn.recall_score(y, called))
    assert found["specificity"] == pytest.approx(sklearn.recall_score(~y, ~called))
    assert found["ppv"] == pytest.approx(sklearn.precision_score(y, called))
    assert not {"brier", "cil", "ece", "calibration_slope"} & set(found.index)


@pytest.mark.parametrize("other", ["train", "development"])
def test_the_baseline_is_the_mean_that_training_saw(other):
    rows = simulate(80).assign(split=["test", other] * 40)
    rows.loc[rows["split"] == other, "y_ef"] += 20
    test, mean = rows[::2], rows["y_ef"][1::2].mean()
    found = figures(evaluated(rows), split="test")
    assert found["value"]["baseline_mae"] == pytest.approx((test["y_ef"] - mean).abs().mean())


def test_limits_of_agreement_match_bland_and_altmans_peak_flow_example():
    large = [494, 395, 516, 434, 476, 557, 413, 442, 650, 433, 417, 656, 267, 478, 178, 423, 427]
    mini = [512, 430, 520, 428, 500, 600, 364, 380, 658, 445, 432, 626, 260, 477, 259, 350, 451]
    found = figures(evaluated(pd.DataFrame({"patient_id": range(17), "y_ef": mini, "estimate_ef": large})))
    assert found.loc["bias", "value"] == pytest.approx(-2.1, abs=0.06)
    assert found.loc["loa_upper", "value"] == pytest.approx(-2.1 + 1.96 * 38.8, abs=0.1)
