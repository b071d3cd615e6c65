"""`evaluate` and `compare` on anyone's table of estimates."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import chordae
from chordae.evaluation.microaggregation import nearby_groups
from chordae.study.reports.sections import verdict
from chordae.tasks.evaluation import evaluate
from chordae.tasks.evaluation_options import EvaluationOptions
from chordae.tasks.predictions import Predictions
from tasks.number.simulated import evaluated, figures, simulate


def test_a_number_is_reported_beside_a_binary_label_and_by_subgroup(tmp_path):
    rows = simulate(90, repeated=True)
    rows = rows.assign(y_af=rows.index % 2, p_af=np.linspace(0.1, 0.9, len(rows)), sex=rows.index % 3 == 0)
    rows.loc[:4, "y_ef"] = np.nan
    result = chordae.evaluate(rows, by="sex", cut_off="ef<50", bootstrap=50, out=tmp_path)
    by_sex = result.metrics.query("label == 'ef' and subgroup == 'sex' and metric == 'mae'")
    expected = (rows["estimate_ef"] - rows["y_ef"]).abs().groupby(rows["sex"]).mean()
    assert sorted(by_sex["value"]) == pytest.approx(sorted(expected))
    assert "auroc" in figures(result.metrics, "af").index
    html = (tmp_path / "report.html").read_text()
    for phrase in ("better than predicting the mean", "Bland–Altman", "ef_under_50", "mean (SD)", "5 for ef"):
        assert phrase in html


@pytest.mark.parametrize(
    ("estimate", "phrases"),
    [
        (lambda rows: rows["y_ef"].mean(), ["not shown to beat predicting the mean"]),
        (lambda rows: 110 - rows["estimate_ef"], ["worse than predicting the mean", "Is a sign reversed?"]),
        (lambda rows: rows["y_ef"], ["every estimate is exact"]),
        (lambda rows: rows["estimate_ef"] / 100, ["too low on average", "in another unit"]),
    ],
)
def test_a_useless_or_suspect_model_is_called_so(estimate, phrases):
    rows = simulate(60).drop(columns=["lower_ef", "upper_ef"]).assign(estimate_ef=estimate)
    found = verdict(evaluate(Predictions.of(rows), EvaluationOptions()))
    assert [phrase for phrase in phrases if phrase not in " ".join(found.warnings)] == []
    assert "Interval coverage" not in dict(found.figures)


@pytest.mark.parametrize("patients", [1, 2, 6])
def test_very_few_patients_get_no_interval(patients):
    found = figures(chordae.evaluate(simulate(patients), cut_off="ef<50", bootstrap=20).metrics)
    assert np.isnan(found["lower"]["mae"])
    assert np.isnan(found["value"]["mae"]) == (patients == 1)


def test_narrow_and_missing_intervals_are_warned_of(tmp_path):
    rows = simulate(100).assign(lower_ef=lambda rows: rows["estimate_ef"])
    rows.loc[:9, ["lower_ef", "upper_ef"]] = np.nan
    result = chordae.evaluate(rows, bootstrap=20, out=tmp_path)
    html = (tmp_path / "report.html").read_text()
    assert "less often than the 90%" in html
    assert "some rows have no prediction interval" in html
    assert figures(result.metrics)["n"]["interval_coverage"] == 90


@pytest.mark.parametrize(
    ("column", "cell", "cause"),
    [
        ("y_ef", "normal", "not a number"),
        ("y_ef", "-99", "a code for an unknown one"),
        ("estimate_ef", "", "the prediction is missing"),
        ("estimate_ef", "inf", "not a number"),
        ("lower_ef", "500", "above upper_ef"),
        ("lower_ef", "", "or neither"),
    ],
)
def test_a_bad_cell_is_refused_by_row(column, cell, cause, tmp_path):
    rows = simulate(20).astype(str)
    rows.loc[3, column] = cell
    rows.to_csv(tmp_path / "table.csv", index=False)
    with pytest.raises(chordae.InputError, match=f"{column}.*row 5 .*{cause}"):
        chordae.evaluate(tmp_path / "table.csv")


@pytest.mark.parametrize(
    ("cut_off", "cause"),
    [("ef", "needs the quotes"), ("ef<47,5", "decimal point"), ("age>65", "not among the labels")],
)
def test_a_bad_cut_off_is_refused(cut_off, cause):
    with pytest.raises(chordae.InputError, match=cause):
        chordae.evaluate(simulate(20), cut_off=cut_off)


def test_a_european_file_with_a_missing_code_gives_the_same_figures(tmp_path):
    rows = simulate(30).round(2).assign(call_ef_over_minus_5=1)
    saved = pd.concat([rows, rows[:1].assign(exam_id="x", y_ef=-99)]).rename(columns=str.upper)
    saved.to_csv(tmp_path / "table.csv", sep=";", decimal=",", index=False)
    found = chordae.evaluate(tmp_path / "table.csv", missing_code=-99, bootstrap=50).metrics
    assert list(found["value"]) == pytest.approx(list(evaluated(rows)["value"]), nan_ok=True)
    assert set(found["label"]) == {"ef", "ef_over_minus_5"}


def test_two_models_are_compared_in_pairs():
    rows = simulate(300)
    other = rows.assign(estimate_ef=rows["other"]).sample(frac=1, random_state=0)
    found = chordae.compare(rows, other, cut_off="ef<50", bootstrap=50).comparison
    mae = found.set_index("metric").loc["mae"]
    errors = [(rows[name] - rows["y_ef"]).abs() for name in ("estimate_ef", "other")]
    paired = stats.ttest_rel(*errors)
    assert mae["difference"] == pytest.approx((errors[0] - errors[1]).mean())
    assert [mae["lower"], mae["upper"]] == pytest.approx(paired.confidence_interval(), abs=0.02)
    assert (mae["p"] < 0.05) == (paired.pvalue < 0.05)
    assert {"auroc", "sensitivity"} <= set(found.query("label == 'ef_under_50'")["metric"])
    assert "brier" not in set(found["metric"])


def test_a_model_is_compared_with_a_readers_measurements(tmp_path):
    rows = simulate(40)
    readers = pd.DataFrame({"exam_id": rows["exam_id"], "reader": "Ann", "call": rows["other"]})[5:]
    result = chordae.compare(rows, readers, cut_off="ef<50", bootstrap=50, out=tmp_path)
    found, read = result.comparison.set_index("metric"), rows[5:]
    agreement = pd.read_csv(next(tmp_path.glob("*agreement.csv"))).set_index(["rater_a", "rater_b"])
    assert agreement["value"]["reader Ann", "truth"] == pytest.approx(found["b"]["icc"])
    assert found["b"]["mae"] == pytest.approx((read["other"] - read["y_ef"]).abs().mean())
    assert found["b"]["sensitivity"] == pytest.approx((read["other"] < 50)[read["y_ef"] < 50].mean())


@pytest.mark.parametrize("patients", [5, 9, 63, 3000])
def test_every_dot_of_a_chart_is_of_five_patients_or_more(patients):
    rows = simulate(patients, repeated=True)
    group = nearby_groups(rows[["y_ef", "estimate_ef"]].to_numpy(), pd.factorize(rows["patient_id"])[0])
    sizes = rows["patient_id"].groupby(group).nunique()
    assert sizes.min() >= 5
    assert min(patients // 10, 190) <= len(sizes) <= 210


def test_cross_validated_rows_are_set_beside_the_other_folds_mean():
    rows = simulate(60).assign(split="test", fold=np.arange(60) % 3)
    rows["estimate_ef"] += 30 * rows["fold"]  # which ranking within folds must not see
    result = evaluated(rows, "ef<50")
    means = rows["fold"].map({fold: rows["y_ef"][rows["fold"] != fold].mean() for fold in range(3)})
    assert figures(result)["value"]["baseline_mae"] == pytest.approx((rows["y_ef"] - means).abs().mean())
    assert figures(result)["value"]["pearson"] > 0.7
    assert figures(result, "ef_under_50")["value"]["auroc"] > 0.8
