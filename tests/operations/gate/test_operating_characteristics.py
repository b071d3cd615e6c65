"""Seeded simulation. `python tests/operations/gate/worlds.py` runs the same with more trials."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score, roc_auc_score

from operations.gate import worlds

PROMISED, DOUBT, MOST_TRIALS = 0.05, 0.01, 5000


def shows_rate(trial, alternative):
    """Whether the trials pass at a rate that is shown to lie on the side of 5% where `alternative` does.

    This is Wald's sequential test, on seeds 0, 1, 2 and so on. By Ville's inequality, a rate of 5% or one on
    the other side is accepted with a chance of at most `DOUBT`, however many trials it takes.
    """
    ratio = 1
    for seed in range(MOST_TRIALS):
        passed = trial(np.random.default_rng(seed))
        ratio *= alternative / PROMISED if passed else (1 - alternative) / (1 - PROMISED)
        if ratio >= 1 / DOUBT:
            return True
    return False


def test_the_sequential_test_accepts_no_rate_above_5_per_cent():
    accepted = [shows_rate(lambda rng, rate=rate: rng.random() < rate, 0.025) for rate in (0.02, 0.055, 0.09)]
    assert accepted == [True, False, False]


@pytest.mark.parametrize("scenario", worlds.WORSE)
@pytest.mark.slow
def test_a_model_that_is_worse_by_the_margin_passes_less_than_5_per_cent_of_the_time(scenario):
    assert shows_rate(worlds.WORSE[scenario], alternative=0.025)


@pytest.mark.slow
@pytest.mark.parametrize(
    "scenario",
    ["MAE, by rare gross errors, 500", "MAE, 2 to 14 rows, 1,000", "Kappa, by rare gross errors, 500"],
)
def test_so_does_a_model_of_a_number_or_of_grades(scenario):
    assert shows_rate(worlds.WORSE_NUMBER_OR_GRADES[scenario], alternative=0.02)


@pytest.mark.slow
@pytest.mark.parametrize("looks", [worlds.weekly, worlds.renewed])
def test_that_holds_over_repeated_looks(looks):
    assert shows_rate(looks(12), alternative=0.025)


def test_it_would_not_without_the_allowance_for_looks():
    assert shows_rate(worlds.renewed(12, level=0.05), alternative=0.1)


@pytest.mark.parametrize("scenario", worlds.EQUAL)
@pytest.mark.slow
def test_an_equal_model_passes_80_per_cent_of_the_time_at_the_stated_size(scenario):
    assert worlds.count_passes(worlds.EQUAL[scenario], 30) >= 24


@pytest.mark.slow
def test_an_equal_model_of_mixed_labels_passes_80_per_cent_of_the_time():
    assert worlds.count_passes(worlds.EQUAL_NUMBER_OR_GRADES["A number, grades and a label, 1,000"], 15) >= 12


@pytest.mark.slow
def test_the_worse_numbers_and_grades_are_worse_by_just_the_margin():
    rng = np.random.default_rng(0)
    numbers, grades = worlds.Numbers(rng, 500_000), worlds.Grades(rng, 100_000)

    def error(**changes):
        return abs(numbers.model(**changes).rows["estimate_age"] - numbers.truth).mean()

    def kappa(**changes):
        rows = grades.model(**changes).rows[["y_grade", "call_grade"]]
        return cohen_kappa_score(
            *rows.apply(pd.Index(worlds.GRADE.classes).get_indexer).to_numpy().T, weights="quadratic"
        )

    for changes in worlds.WORSE_NUMBERS.values():
        assert error(**changes) / error() - 1 == pytest.approx(worlds.POLICY.mae_margin, abs=0.008)
    for changes in worlds.WORSE_GRADES.values():
        assert kappa() - kappa(**changes) == pytest.approx(worlds.POLICY.kappa_margin, abs=0.005)


def test_the_worse_models_are_worse_by_just_the_margin():
    labels, classes = (world(np.random.default_rng(0), 100_000) for world in (worlds.Labels, worlds.Classes))
    binary = [labels.model(auroc).rows for auroc in (worlds.AUROC, worlds.LOWER)]
    exclusive = [classes.model(missing).rows for missing in (0, worlds.CLASSES_MISSING)]
    for rows in (binary, exclusive):
        good, worse = (
            roc_auc_score(
                each.filter(like="y_").squeeze(), each.filter(like="p_").squeeze(), multi_class="ovr"
            )
            for each in rows
        )
        assert good - worse == pytest.approx(worlds.POLICY.auroc_margin, abs=0.002)
