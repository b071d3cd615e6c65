"""Cross-validation for each kind of label, and its error rates with models that really learn."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from scipy.stats import spearmanr
from sklearn.metrics import brier_score_loss, mean_absolute_error

import chordae
from chordae.evaluation.folds import order_within_folds, standardised_within_folds
from chordae.evaluation.names import ALL, MAIN
from chordae.evaluation.results import Group
from chordae.tasks.comparison import compare_variants
from chordae.tasks.evaluation import evaluate
from chordae.tasks.evaluation_options import EvaluationOptions
from chordae.tasks.predictions import Predictions, read_predictions

SIMULATION = Path(__file__).parents[2] / "benchmarks" / "long" / "cross_validated_intervals.py"
OPTIONS = EvaluationOptions(bootstrap=200)
PATIENT = np.arange(180) // 2
KEYS = pd.DataFrame({"patient_id": PATIENT, "exam_id": np.arange(180), "fold": PATIENT % 5})


def figures(frame, label):
    return evaluate(Predictions.of(frame), OPTIONS).results[Group(MAIN, ALL, label)]


def test_a_numbers_correlations_ignore_a_folds_offset_and_scale_but_its_errors_do_not():
    truth, noise = np.random.default_rng(0).normal(55, 10, (2, 180))
    frame = KEYS.assign(y_ef=truth, estimate_ef=(truth + noise) / 2)
    moved = frame.assign(
        estimate_ef=frame["estimate_ef"].mask(frame["fold"] == 1, 3 * frame["estimate_ef"] - 20)
    )
    before, after = figures(frame, "ef"), figures(moved, "ef")
    for name in ("pearson", "spearman"):
        assert (after.get(name).value, after.get(name).lower) == pytest.approx(
            (before.get(name).value, before.get(name).lower)
        )
    assert before.get("pearson").value == pytest.approx(np.corrcoef(truth, truth + noise)[0, 1], abs=0.02)
    assert after.get("mae").value == pytest.approx(mean_absolute_error(truth, moved["estimate_ef"]))
    assert after.folds["value"].idxmax() == 1


def test_a_perfect_order_in_each_fold_has_a_spearman_of_one_on_any_scales():
    level = np.random.default_rng(0).normal(size=180)
    frame = KEYS.assign(y_bnp=np.exp(1.5 * level), estimate_bnp=level**3 * 10 ** KEYS["fold"])
    assert figures(frame, "bnp").get("spearman").value == pytest.approx(1)


@pytest.mark.parametrize("signal", [0, 0.7])
@pytest.mark.parametrize("label", [lambda x: np.exp(1.5 * x), lambda x: np.digitize(x, [0, 1, 1.5])])
def test_in_folds_of_one_scale_aligning_neither_raises_nor_lowers_a_skewed_labels_correlations(label, signal):
    fold, gains = np.arange(60) % 5, []
    for level, noise in np.random.default_rng(0).normal(size=(80, 2, 60)):
        truth, estimate = label(level), np.exp(signal * level + np.sqrt(1 - signal**2) * noise)
        r = np.corrcoef([truth, standardised_within_folds(truth, estimate, fold), estimate])[0]
        rho = spearmanr([truth, order_within_folds(truth, estimate, fold), estimate], axis=1).statistic[0]
        gains.append([r[1] - r[2], rho[1] - rho[2]])
    assert np.mean(gains, axis=0) == pytest.approx(0, abs=0.04)  # standard deviations gain 0.1


def test_a_constant_that_beats_the_mean_of_a_skewed_label_is_warned_of(tmp_path):
    frame = KEYS.assign(y_bnp=np.random.default_rng(0).lognormal(0, 1.5, 180))
    for estimate, warns in ((1.0, True), (frame["y_bnp"] ** 0.9, False)):
        chordae.evaluate(frame.assign(estimate_bnp=estimate), bootstrap=200, out=tmp_path)
        page = (tmp_path / "report.html").read_text()
        assert "That is better than predicting the mean" in page
        assert ("not shown to rise with the truth" in page) == warns


def test_estimates_that_are_constant_in_each_fold_have_no_correlation():
    truth = pd.Series(np.random.default_rng(0).normal(55, 10, 180))
    others = (truth.sum() - truth.groupby(KEYS["fold"]).transform("sum")) / 144
    assert np.isnan(figures(KEYS.assign(y_ef=truth, estimate_ef=others), "ef").get("pearson").value)


@pytest.mark.parametrize(
    ("order", "label"), [({}, "stage_c"), ({"grades_stage": "a, b, c"}, "stage_at_least_c")]
)
def test_classes_and_grades_have_their_folds_own_risks_and_ranks(order, label, tmp_path):
    rng = np.random.default_rng(0)
    truth = np.where(KEYS["fold"] == 4, rng.integers(2, size=180), rng.integers(3, size=180))
    logits = np.eye(3)[truth] + rng.normal(size=(180, 3))
    raw, risks = softmax(logits * (1 + KEYS[["fold"]].to_numpy()), axis=1), softmax(logits, axis=1)
    columns = {
        f"{prefix}_stage_{name}": values[:, place]
        for prefix, values in (("p", raw), ("risk", risks))
        for place, name in enumerate("abc")
    }
    KEYS.assign(y_stage=np.array([*"abc"])[truth], **columns, **order).to_csv(tmp_path / "t.csv", index=False)
    results = {
        group.label: each
        for group, each in evaluate(read_predictions(tmp_path / "t.csv"), OPTIONS).results.items()
    }
    assert results[label].calibrations == ["none", "fold"]
    assert results[label].get("brier", "fold").value == pytest.approx(
        brier_score_loss(truth == 2, risks[:, 2])
    )
    assert results[label].get("auroc").rows == 144
    if not order:
        each = [results[f"stage_{name}"].get("auroc").value for name in "abc"]
        assert results["stage"].get("macro_auroc").value == pytest.approx(np.mean(each))


def test_masks_keep_their_means_with_wider_intervals_and_weaker_tests():
    dice = np.random.default_rng(0).beta(20, 3, (2, 180))
    frame = pd.concat(
        [
            KEYS.assign(variant=name, dice=each, failed=0)
            for name, each in zip((MAIN, "other"), dice, strict=True)
        ],
        ignore_index=True,
    )
    tables = frame, frame.drop(columns="fold")
    wide, plain = (figures(each, "mask").get("dice") for each in tables)
    assert wide.value == plain.value
    assert (wide.upper - wide.lower) / (plain.upper - plain.lower) == pytest.approx(1.6**0.5, abs=0.01)
    weak, strong = (
        compare_variants(Predictions.of(each), [(MAIN, "other")], OPTIONS).contrasts[0] for each in tables
    )
    assert weak.p > strong.p
    assert weak.resolvable == pytest.approx(1.6**0.5 * strong.resolvable)


@pytest.mark.slow
def test_with_models_that_learn_from_noise_intervals_and_tests_hold_where_naive_ones_fail():
    simulation = runpy.run_path(str(SIMULATION))
    design = simulation["Design"](100, 30, signal=0, selects=False)
    found = (
        simulation["simulate"](design, 250)
        .groupby(["method", "metric"])[["error", "covers", "rejects"]]
        .mean()
    )
    ours = found.loc["chordae"]
    assert ours["covers"].between(0.91, 0.995).all()
    assert ours["rejects"].dropna().between(0.01, 0.08).all()
    assert ours.loc[["auroc", "pearson"], "error"].abs().max() < 0.02
    assert found.loc[("naive", "auroc"), "covers"] < 0.9
    assert found.loc[("naive", "auroc"), "rejects"] > 0.1
