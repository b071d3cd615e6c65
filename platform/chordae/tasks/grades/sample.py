"""A sample of grades, the formulas of its metrics, and their intervals with very few patients or errors."""

from dataclasses import replace
from typing import Self

import numpy as np

from chordae.evaluation import rank_correlation, small_sample
from chordae.evaluation.estimate import Estimate, effective_patients, enough_patients
from chordae.evaluation.resampling import BootstrapWeights
from chordae.evaluation.sample import Sample
from chordae.tasks.classes.sample import ClassesSample
from chordae.tasks.grades.cuts import kappa


class GradesSample(ClassesSample):
    """Its column `predicted` is the expected grade. Like `truth` and `called`, it is a position."""

    @property
    def has_enough_patients(self) -> bool:
        """A rare grade does not weaken a figure of all the grades."""
        return enough_patients(effective_patients(self.patient))

    def aligned(self, fold: np.ndarray) -> Self:
        return Sample.aligned(super().aligned(fold), fold)

    @property
    def is_near(self) -> np.ndarray:
        return np.abs(self["truth"] - self["called"]) <= 1


def quadratic_kappa(truth: np.ndarray, called: np.ndarray, weights: BootstrapWeights) -> np.ndarray:
    return kappa(truth, called, weights.mean)


def kappa_quadratic(sample: GradesSample, weights: BootstrapWeights) -> np.ndarray:
    return quadratic_kappa(sample["truth"], sample["called"], weights)


def kappa_bounds(sample: GradesSample, value: float) -> Estimate:
    """It bounds the mean squared error, and takes the error by chance as known."""
    truth, called = sample["truth"], sample["called"]
    if np.ptp(truth) == 0:
        return Estimate(note="one grade only")
    chance = truth.var() + called.var() + (truth.mean() - called.mean()) ** 2
    squares = np.square(truth - called, dtype=float)
    error = small_sample.bounded_mean_interval(squares, sample.patient, 0, (len(sample.classes) - 1) ** 2)
    lower, upper = np.clip(1 - np.array([error.upper, error.lower]) / chance, -1, 1).tolist()
    return replace(error, value=value, lower=lower, upper=upper)


def within_one(sample: GradesSample, weights: BootstrapWeights) -> np.ndarray:
    return weights.mean(sample.is_near)


def within_one_bounds(sample: GradesSample, _: float) -> Estimate:
    return small_sample.proportion(sample.is_near, sample.patient)


def spearman(sample: GradesSample, weights: BootstrapWeights) -> np.ndarray:
    return rank_correlation.spearman(sample["truth"], sample.order, weights)
