"""Against scikit-learn, statsmodels, SciPy and dcurves, on generated cases with ties and exact 0 and 1."""

from itertools import product

import dcurves
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics
from sklearn.calibration import calibration_curve
from statsmodels.stats import contingency_tables, multitest, proportion

from chordae.evaluation import calibration, clinical_utility, discrimination, significance, small_sample
from chordae.evaluation.bootstrap import bootstrap_roc, roc_band
from chordae.evaluation.calibration import Risk
from chordae.evaluation.delong import delong
from chordae.evaluation.estimate import minority_class_patients
from chordae.evaluation.resampling import Bootstrap, patient_codes
from chordae.evaluation.results import Group
from chordae.tasks.binary.metrics import binary_sample
from chordae.tasks.evaluation import evaluate
from chordae.tasks.evaluation_options import EvaluationOptions
from chordae.tasks.predictions import Predictions
from evaluation import cohorts


@st.composite
def samples(draw):
    """Labels of both classes, rounded scores, and patients who may repeat with either label."""
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    rows = draw(st.integers(4, 150))
    y = np.append([True, True, False, False], rng.random(rows - 4) < draw(st.floats(0.05, 0.95)))
    score = np.clip(rng.normal(0.4 + draw(st.floats(-0.2, 0.4)) * y, 0.25), 0, 1).round(
        draw(st.sampled_from([1, 2, 9]))
    )
    patient = patient_codes(rng.integers(rows // 2, size=rows) if draw(st.booleans()) else np.arange(rows))
    return y, score, patient


def resampled_rows(patient, resamples, seed):
    """The slow twin of `Bootstrap`."""
    rng, patients = np.random.default_rng(seed), patient.max() + 1
    for _ in range(resamples):
        yield np.concatenate(
            [np.flatnonzero(patient == each) for each in rng.integers(patients, size=patients)]
        )


def specificity_at_90(y, score):
    false_rate, true_rate, _ = metrics.roc_curve(y, score, drop_intermediate=False)
    return 1 - false_rate[true_rate >= 0.9 - 1e-12].min()


@given(samples())
def test_single_figures(sample):
    y, score, _ = sample
    assert discrimination.auroc(y, score) == pytest.approx(metrics.roc_auc_score(y, score))
    found = bootstrap_roc(y, score, np.arange(len(y)), resamples=1)
    assert found.specificity.observed == pytest.approx([specificity_at_90(y, score)])


def test_63_of_70_is_a_sensitivity_of_90_per_cent():
    y, score = np.append(np.ones(70), 0), np.append(np.arange(70), 6.5)
    assert bootstrap_roc(y, score, np.arange(71), resamples=1).specificity.observed == [1]


@settings(max_examples=25)
@given(samples())
def test_every_resampled_figure_is_that_of_the_resampled_rows(sample):
    y, score, patient = sample
    risks = {"none": Risk.of_probability(score)}
    statistic = binary_sample("disease", y, patient, risks, score >= 0.5, EvaluationOptions()).statistic()
    (found,) = Bootstrap(patient.max() + 1, 3, seed=7).resampled([statistic])
    for index, rows in enumerate(resampled_rows(patient, 3, seed=7)):
        truth, risk, called = y[rows], score[rows], score[rows] >= 0.5
        figures = {name: values[index] for name, values in found.items()}
        if truth.all() or not truth.any():
            assert np.isnan(list(figures.values())).all()
            continue
        precision, prevalence = metrics.average_precision_score(truth, risk), truth.mean()
        ppv, recall, f1, _ = metrics.precision_recall_fscore_support(truth, called, zero_division=np.nan)
        assert figures == pytest.approx(
            {
                "prevalence": prevalence,
                "auroc": metrics.roc_auc_score(truth, risk),
                "auprc": precision,
                "auprc_normalised": (precision - prevalence) / (1 - prevalence),
                "specificity_at_90_sensitivity": specificity_at_90(truth, risk),
                "mean_predicted": risk.mean(),
                "cil": prevalence - risk.mean(),
                "brier": metrics.brier_score_loss(truth, risk),
                "brier_skill": metrics.d2_brier_score(truth, risk),
                "sensitivity": recall[1],
                "specificity": recall[0],
                "ppv": ppv[1],
                "npv": ppv[0],
                "f1": f1[1],
                "accuracy": np.mean(truth == called),
            },
            nan_ok=True,
        )


def test_resamples_do_not_depend_on_how_they_are_batched():
    rng = np.random.default_rng(3)
    expected = [np.bincount(rng.integers(1501, size=1501), minlength=1501) for _ in range(600)]
    np.testing.assert_array_equal(np.hstack(list(Bootstrap(1501, 600, seed=3).counts())).T, expected)


def test_resamples_with_one_class_are_discarded_and_counted():
    y, score = np.array([1, 0, 0, 0, 0]), np.array([[0.6, 0.1, 0.7, 0.2, 0.3], [0.9, 0.1, 0.2, 0.3, 0.4]]).T
    found = bootstrap_roc(y, score, list("abcde"), resamples=300)
    assert (
        found.discarded == sum(len(set(y[rows])) == 1 for rows in resampled_rows(np.arange(5), 300, 0)) > 50
    )
    assert found.auroc.values.shape == (2, 300 - found.discarded)
    assert list(found.auroc.observed) == [0.75, 1]


@settings(max_examples=10)
@given(samples())
def test_roc_band(sample):
    y, score, patient = sample
    band, curves = roc_band(y, score, patient, resamples=12), []
    for rows in resampled_rows(patient, 12, seed=0):
        if len(set(y[rows])) == 2:
            false_rate, true_rate, _ = metrics.roc_curve(y[rows], score[rows], drop_intermediate=False)
            curves.append([true_rate[false_rate <= rate + 1e-12].max() for rate in band.false_positive_rate])
    np.testing.assert_allclose(band.mean, np.mean(curves, axis=0), atol=1e-6)
    np.testing.assert_allclose(
        [band.lower, band.upper], np.quantile(curves, [0.025, 0.975], axis=0), atol=1e-6
    )


@given(samples())
def test_repeating_every_row_leaves_delongs_interval_as_it_was(sample):
    y, score, _ = sample
    once, thrice = (delong(np.tile(y, k), np.tile(score, k), np.tile(np.arange(len(y)), k)) for k in (1, 3))
    wins = np.sign(score[y][:, None] - score[~y]) / 2 + 0.5
    variance = wins.mean(axis=1).var(ddof=1) / y.sum() + wins.mean(axis=0).var(ddof=1) / (~y).sum()
    assert [once.standard_error, thrice.standard_error] == pytest.approx([np.sqrt(variance)] * 2)


@given(samples())
def test_calibration_slope(sample):
    y, score, patient = sample
    log_odds = Risk.of_probability(score).log_odds
    found = calibration.calibration_slope(y, log_odds, patient)
    if score[y].min() >= score[~y].max() or score[y].max() <= score[~y].min():
        assert np.isnan(found.value)
        assert found.note
        return
    model = sm.GLM(y, sm.add_constant(log_odds), family=sm.families.Binomial())
    plain = model.fit(tol=1e-12)
    clustered = model.fit(
        tol=1e-12, cov_type="cluster", cov_kwds={"groups": patient, "use_correction": False}
    )
    rows = np.bincount(patient)
    few = minority_class_patients(y, patient) < 30
    margin = 1.959964 * max(plain.bse[1] * np.sqrt(rows @ rows / len(y) if few else 1), clustered.bse[1])
    slope = plain.params[1]
    assert [found.value, found.lower, found.upper] == pytest.approx(
        [slope, slope - margin, slope + margin], abs=1e-4
    )


@given(samples())
def test_reliability_and_ece(sample):
    y, score, patient = sample
    assume(len(np.unique(score)) > 1)
    observed, predicted = calibration_curve(
        y, score, n_bins=np.clip(len(y) // 10, 2, 10), strategy="quantile"
    )
    bins = calibration.reliability(y, score, patient)
    alone = pd.Series(patient).groupby(calibration.quantile_bins(score)).nunique().to_numpy() == 1
    shown = np.where(alone, np.nan, [observed, predicted])
    np.testing.assert_allclose(bins[["observed", "predicted"]].T, shown, atol=1e-12)
    expected = np.average(np.abs(observed - predicted), weights=bins["n"])
    assert calibration.expected_calibration_error(y, score) == pytest.approx(expected)


@settings(max_examples=6)
@given(samples())
def test_decision_curve(sample):
    y, score, _ = sample
    found = clinical_utility.decision_curve(y, score)[::6]
    data = pd.DataFrame({"y": y.astype(int), "risk": score})
    expected = dcurves.dca(data, "y", ["risk"], thresholds=list(found["threshold"])).groupby("model")[
        "net_benefit"
    ]
    np.testing.assert_allclose(found["net_benefit"], expected.get_group("risk"), atol=1e-12)
    np.testing.assert_allclose(found["net_benefit_all"], expected.get_group("all"), atol=1e-12)


def test_capacity_shares_a_tie_at_the_cut():
    y, score = np.array([1, 1, 0, 0, 0, 1, 0, 0, 0, 0]), np.array([9, 5, 5, 5, 5, 1, 1, 1, 1, 1])
    found = clinical_utility.yield_at_top_fractions(y, score).set_index("capacity")
    assert list(found.loc[0.3]) == pytest.approx([1.5 / 3, 1.5 / 3, 0.5 / 0.3])
    assert list(found.loc[0.5]) == pytest.approx([2 / 3, 2 / 5, 4 / 3])


def test_classes():
    frame = cohorts.class_predictions()
    found = evaluate(Predictions.of(frame), EvaluationOptions(bootstrap=50))
    truth, group = frame["y_dx"], Group("main", "all", "dx")
    called = frame.filter(like="p_dx_").idxmax(axis=1).str.removeprefix("p_dx_")
    np.testing.assert_array_equal(
        found.results[group].tables["confusion.csv"]["n"],
        metrics.confusion_matrix(truth, called, labels=cohorts.CLASSES).ravel(),
    )
    assert found.results[group].get("accuracy").value == pytest.approx(metrics.accuracy_score(truth, called))
    resampled = [
        metrics.f1_score(truth[rows], called[rows], average="macro")
        for rows in resampled_rows(np.arange(300), 50, 0)
    ]
    macro = found.results[group].get("macro_f1")
    assert macro.value == pytest.approx(metrics.f1_score(truth, called, average="macro"))
    assert [macro.lower, macro.upper] == pytest.approx(np.quantile(resampled, [0.025, 0.975]))
    per_class = found.results[Group("main", "all", "dx_ASD")]
    expected = metrics.precision_recall_fscore_support(truth == "ASD", called == "ASD", average="binary")[:3]
    assert [per_class.get(name).value for name in ("ppv", "sensitivity", "f1")] == pytest.approx(expected)


@given(st.integers(0, 40), st.integers(0, 40))
def test_mcnemar_the_sign_test_and_exact_proportions(wins, losses):
    assume(wins + losses)
    a_right = np.array([True] * wins + [False] * losses + [True])
    b_right = np.append(~a_right[:-1], True)
    patient = np.arange(len(a_right))
    expected = contingency_tables.mcnemar([[1, wins], [losses, 0]], exact=True).pvalue
    assert significance.mcnemar(a_right, b_right, patient) == pytest.approx(expected)
    assert significance.sign_test([0.3] * wins + [-2] * losses + [0]) == pytest.approx(
        stats.binomtest(wins, wins + losses).pvalue
    )
    exact = small_sample.proportion(a_right[:-1], patient[:-1])
    assert (exact.lower, exact.upper) == pytest.approx(
        proportion.proportion_confint(wins, wins + losses, method="beta")
    )


def test_the_sign_test_gives_the_published_values():
    assert f"{significance.sign_test([1] * 17):.1e}" == "1.5e-05"
    assert f"{significance.sign_test([1] * 15 + [-1] * 2):.4f}" == "0.0023"


@given(st.lists(st.tuples(st.booleans(), st.booleans(), st.integers(0, 6)), min_size=1, max_size=30))
def test_clustered_mcnemar_counts_every_swap_of_patients(rows):
    a_right, b_right, patient = map(np.array, zip(*rows, strict=True))
    gains = np.bincount(patient, a_right.astype(int) - b_right)
    swapped = np.array(list(product((1, -1), repeat=len(gains)))) @ gains
    assert significance.mcnemar(a_right, b_right, patient) == pytest.approx(
        np.mean(abs(swapped) >= abs(gains.sum()))
    )


@settings(max_examples=8)
@given(st.lists(st.floats(0, 1), min_size=1, max_size=12))
def test_holm(p_values):
    np.testing.assert_allclose(
        significance.holm(p_values), multitest.multipletests(p_values, method="holm")[1]
    )


def test_a_withheld_test_still_counts_in_holms_family():
    np.testing.assert_allclose(significance.holm([np.nan, 0.01, 0.04]), [np.nan, 0.03, 0.08])
