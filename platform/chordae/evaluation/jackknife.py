"""Intervals and paired tests that leave out one patient at a time, for any smooth metric.

Percentile intervals of a mean square, a correlation or a limit of agreement cover under 93% with a hundred
patients, and far less if the errors are skewed. So the interval is Student's, on a scale that has no limits,
with fewer degrees of freedom where a few patients dominate (Satterthwaite), and it is longer on the side to
which the patients' influence is skewed (the first term of Cornish and Fisher's expansion).
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.special import expit, logit, stdtr, stdtrit

from chordae.evaluation.comparison import Contrast, Pair
from chordae.evaluation.estimate import TAIL, TOO_FEW, Estimate, percentile
from chordae.evaluation.metric import UNLIMITED, Metric
from chordae.evaluation.resampling import BootstrapWeights, MetricValues
from chordae.evaluation.sample import Sample
from chordae.evaluation.significance import resolvable_difference

JACKKNIFE = "jackknife"
FEWEST_PATIENTS = 10
MOST_PATIENTS = 2000  # with more, percentiles hold their level, and cost less
# The expansion's term grows with the square of the quantile, and would run away where one patient dominates.
_MOST_T_IN_SKEW = 2.5
NO_VARIATION = "the patients vary too little for an interval"

Formula = Callable[[Any, BootstrapWeights], np.ndarray]


@dataclass(frozen=True)
class Jackknife:
    """What a figure's values without each patient say of its distribution."""

    standard_error: float
    degrees_of_freedom: float
    skewness: float  # of the figure, and not of the patients

    @classmethod
    def of(cls, without_each: np.ndarray) -> "Jackknife | None":
        if not np.isfinite(without_each).all() or np.ptp(without_each) <= 1e-12 * np.abs(without_each).max():
            return None
        patients, influence = len(without_each), without_each.mean() - without_each
        unit = influence / (length := float(np.linalg.norm(influence)))
        degrees = 2 / max(np.sum(unit**4) - 1 / patients, 2 / (patients - 1))
        return cls(length * np.sqrt(1 - 1 / patients), degrees, float(np.sum(unit**3)))

    def bounds(self, value: float) -> np.ndarray:
        t = stdtrit(self.degrees_of_freedom, 1 - TAIL)
        tail = self.skewness * (2 * min(t, _MOST_T_IN_SKEW) ** 2 + 1) / 6
        return value + self.standard_error * np.array([min(tail, 0) - t, max(tail, 0) + t])

    def p(self, value: float) -> float:
        """The level at which `bounds` touch zero, so that the two never disagree."""
        towards_zero = max(-np.sign(value) * self.skewness, 0)
        distance = max(abs(value) / self.standard_error - towards_zero / 6, 0)
        t = 2 * distance / (1 + np.sqrt(1 + 4 * distance * towards_zero / 3))
        t = max(t, distance - towards_zero * _MOST_T_IN_SKEW**2 / 3)
        return float(2 * stdtr(self.degrees_of_freedom, -t))


def jackknife_metric(name: str, title: str, direction: int, formula: Formula, **keywords: Any) -> Metric:
    """Its `limits` choose the scale: the logarithm of an error, or Fisher's z of a correlation."""
    interval = partial(_interval, formula, keywords.get("limits", UNLIMITED))
    return Metric(name, title, direction, formula, interval, **keywords)


class JackknifePair(Pair):
    def contrasts(self, differences: MetricValues) -> list[Contrast]:
        if _patients(self.a) > MOST_PATIENTS:
            return super().contrasts(differences)
        return [self._test(metric.name) for metric in self.compared]

    def _test(self, metric: str) -> Contrast:
        a, b = self.observed(metric)
        if _patients(self.a) < FEWEST_PATIENTS:
            return self.contrast(metric, JACKKNIFE, Estimate(a - b, note=TOO_FEW))
        if not (found := Jackknife.of(self._without_each[metric])):
            same = 1.0 if a == b else np.nan
            return self.contrast(metric, JACKKNIFE, Estimate(a - b, note=NO_VARIATION), same)
        lower, upper = found.bounds(a - b).tolist()
        difference, resolvable = Estimate(a - b, lower, upper, JACKKNIFE), found.standard_error
        return self.contrast(metric, JACKKNIFE, difference, found.p(a - b), resolvable_difference(resolvable))

    @cached_property
    def _without_each(self) -> MetricValues:
        weights = _leaving_out_each(self.a)
        a, b = (replace(sample, patient=weights.patient) for sample in (self.a, self.b))
        return replace(self, a=a, b=b)(weights.counts)


def _interval(
    formula: Formula, limits: tuple[float, float], sample: Sample, value: float, resampled: np.ndarray
) -> Estimate:
    if not np.isfinite(value):
        return Estimate(note="undefined, since the values do not vary")
    if _patients(sample) < FEWEST_PATIENTS:
        return Estimate(value, note=TOO_FEW)
    if _patients(sample) > MOST_PATIENTS:
        return percentile(value, resampled)
    unlimited, back = _scale(*limits)
    with np.errstate(all="ignore"):
        if not (found := Jackknife.of(unlimited(formula(sample, _leaving_out_each(sample))))):
            return Estimate(value, note=NO_VARIATION)
        lower, upper = back(found.bounds(unlimited(value))).tolist()
    return Estimate(value, lower, upper, JACKKNIFE)


def _scale(low: float, high: float) -> tuple[Callable[[Any], Any], Callable[[Any], Any]]:
    """A rising map from between these limits to the whole line, and its inverse."""
    if np.isfinite(high - low):
        return lambda x: logit((x - low) / (high - low)), lambda z: low + (high - low) * expit(z)
    if np.isfinite(low):
        return lambda x: np.log(x - low), lambda z: low + np.exp(z)
    if np.isfinite(high):
        return lambda x: -np.log(high - x), lambda z: high - np.exp(-z)
    return np.asarray, np.asarray


def _patients(sample: Sample) -> int:
    return int(np.count_nonzero(np.bincount(sample.patient)))


def _leaving_out_each(sample: Sample) -> BootstrapWeights:
    present, patient = np.unique(sample.patient, return_inverse=True)
    return BootstrapWeights(1 - np.eye(len(present), dtype=np.uint8), patient.astype(np.int32))
