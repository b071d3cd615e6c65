"""Drift's reference is what new patients can be expected to show."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, ndtr

from chordae.evaluation.discrimination import auroc
from chordae.model.drift_reference import optimism, reference_of
from chordae.tasks.binary.drift_outcomes import Performance, auroc_change
from chordae.tasks.binary.operating_point import fit_operating_point
from chordae.tasks.task import Target

SEPARATION = 0.75
TRUE_AUROC = ndtr(SEPARATION / np.sqrt(2))


def observed(y, score):
    return pd.DataFrame({"patient_id": np.arange(len(y)), "truth:a": y.astype(float), "raw:a": expit(score)})


def outcome(rows, calibrators=None, trials=()):
    return Performance(**reference_of(rows, [Target("a", "binary")], calibrators or {}, trials).outcomes["a"])


def searched(seed, trials, agreement):
    """The best of equally good trials, on 60 patients, and every trial's figure."""
    rng, y = np.random.default_rng(seed), np.arange(60) < 20
    errors = np.sqrt(agreement) * rng.normal(size=60) + np.sqrt(1 - agreement) * rng.normal(size=(trials, 60))
    figures = [auroc(y, SEPARATION * y + own) for own in errors]
    return observed(y, SEPARATION * y + errors[np.argmax(figures)]), figures


@pytest.mark.parametrize(("trials", "agreement"), [(8, 0.0), (60, 0.0), (60, 0.7)])
def test_the_auroc_is_not_that_of_the_luckiest_trial(trials, agreement):
    studies = [searched(seed, trials, agreement) for seed in range(40)]
    stated = [outcome(rows, trials=figures).auroc.value for rows, figures in studies]
    assert np.mean([max(figures) for _, figures in studies]) > TRUE_AUROC + 0.06
    assert np.mean(stated) == pytest.approx(TRUE_AUROC, abs=0.025)


def test_new_patients_show_no_fall_after_a_wide_search():
    y = np.arange(3000) < 1000
    new = observed(y, np.random.default_rng(0).normal(SEPARATION * y))
    now = outcome(new).auroc
    falls = [
        [auroc_change(outcome(rows, trials=own).auroc, now).z < -1.645 for own in (figures, ())]
        for rows, figures in (searched(seed, 60, 0.0) for seed in range(30))
    ]
    corrected, uncorrected = np.mean(falls, axis=0)
    assert corrected <= 0.05 < 0.5 < uncorrected


def test_a_clear_winner_and_trials_that_agree_lose_nothing():
    assert optimism([0.95, 0.6, 0.55], 0.02) == optimism([0.8] * 9, 0.05) == optimism([0.8], 0.05) == 0


def test_a_segmenters_dice_is_not_the_luckiest_trials_either():
    dice = np.random.default_rng(0).normal(0.8, 0.05, (30, 400))
    best = dice[dice.mean(axis=1).argmax()]
    rows = pd.DataFrame(
        {"patient_id": range(400), "accuracy:dice": best, "accuracy:hd95_mm": 50 * (1 - best)}
    )
    stated = reference_of(rows, [Target("mask", "masks")], {}, dice.mean(axis=1)).distributions["accuracy"]
    lowered_by = np.median(best) - stated["dice"].median
    assert best.mean() - lowered_by == pytest.approx(0.8, abs=0.001) != best.mean()
    assert stated["hd95_mm"].median == pytest.approx(50 * (1 - stated["dice"].median), abs=0.001)


def test_the_sensitivity_is_the_target_and_not_that_of_the_cases_which_set_the_threshold():
    y = np.arange(60) < 18
    rows = observed(y, np.random.default_rng(0).normal(y))
    point = fit_operating_point(y, rows["raw:a"], 0.9)
    assert point.decide(rows["raw:a"][y]).all()
    assert outcome(rows, {"a": point}).sensitivity.count == 16
