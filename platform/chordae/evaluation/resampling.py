"""The patient bootstrap, and the two statistics from which every resampled figure is built."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from chordae.evaluation import bootstrap_kernels
from chordae.evaluation.discrimination import ROUNDING

MetricValues = dict[str, np.ndarray]  # by name, one value a resample; NaN where the figure is undefined
Statistic = Callable[[np.ndarray], MetricValues]  # of counts (patients, resamples)

BLOCK = 256  # resamples held at once for a large cohort, which bounds the memory
DRAWS_AT_ONCE = 2**18


def patient_codes(patient_ids: ArrayLike) -> np.ndarray:
    """Number the patients in the order of their identifiers, so that the order of rows changes nothing."""
    return pd.factorize(pd.Series(patient_ids), sort=True)[0].astype(np.int32)


@dataclass(frozen=True)
class Bootstrap:
    """Resample `r` is the `r`-th call of `default_rng(seed).integers(patients, size=patients)`."""

    patients: int
    resamples: int = 2000
    seed: int = 0

    def counts(self) -> Iterator[np.ndarray]:
        """How often each patient is drawn: uint8 (patients, resamples), a block at a time."""
        generator = np.random.default_rng(self.seed)
        batch = max(1, DRAWS_AT_ONCE // self.patients)
        block = max(BLOCK, batch)
        for start in range(0, self.resamples, block):
            counts = np.zeros((min(block, self.resamples - start), self.patients), np.uint8)
            for first in range(0, len(counts), batch):
                part = counts[first : first + batch]
                bootstrap_kernels.tally(
                    generator.integers(self.patients, size=part.shape, dtype=np.uint32), part
                )
            yield _transposed(counts)

    def observed(self, statistic: Statistic) -> dict[str, float]:
        everyone_once = np.ones((self.patients, 1), np.uint8)
        return {name: float(values[0]) for name, values in statistic(everyone_once).items()}

    def resampled(self, statistics: Sequence[Statistic]) -> list[MetricValues]:
        """Each statistic's figures, all on the same resamples."""
        results: list[MetricValues] = [defaultdict(lambda: np.empty(self.resamples)) for _ in statistics]
        start = 0
        for counts in self.counts():
            for result, statistic in zip(results, statistics, strict=True):
                for name, values in statistic(counts).items():
                    result[name][start : start + len(values)] = values
            start += counts.shape[1]
        return [dict(result) for result in results]


def _transposed(counts: np.ndarray) -> np.ndarray:
    # In tiles that fit the cache; a plain transpose of a large cohort costs more than drawing it.
    result = np.empty(counts.shape[::-1], counts.dtype)
    for start in range(0, len(result), 512):
        result[start : start + 512] = counts[:, start : start + 512].T
    return result


def weighted_sums(counts: np.ndarray, patient: np.ndarray, values: ArrayLike) -> np.ndarray:
    """The sum of each of `values` (columns, rows) over each resample's rows: (columns, resamples)."""
    columns = np.ascontiguousarray(values, dtype=float)
    sums = np.zeros((len(columns), counts.shape[1]))
    bootstrap_kernels.add_weighted(counts, patient, columns, sums)
    return sums


@dataclass(frozen=True)
class BootstrapWeights:
    """How often each resample draws each row. From a value a row, the methods give a value a resample."""

    counts: np.ndarray  # (patients, resamples)
    patient: np.ndarray  # (rows,)

    @cached_property
    def rows(self) -> np.ndarray:
        return self.total(np.ones(len(self.patient)))

    def total(self, values: np.ndarray) -> np.ndarray:
        return weighted_sums(self.counts, self.patient, [values])[0]

    def mean(self, values: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore"):  # NaN for a resample that draws none of these rows
            return self.total(values) / self.rows


@dataclass(frozen=True)
class Ranking:
    """Rows from the highest score down. It is the statistic of the ROC and precision-recall curves."""

    patient: np.ndarray
    positive: np.ndarray
    ends_step: np.ndarray
    sensitivity: float
    control_weight: float = 1.0  # in precision

    @classmethod
    def of(cls, y: np.ndarray, score: np.ndarray, patient: np.ndarray, sensitivity: float) -> "Ranking":
        order = np.argsort(-score)
        ranked, positive = score[order], y[order]
        starts = np.flatnonzero(np.append(True, ranked[1:] != ranked[:-1]))
        has_positive = np.logical_or.reduceat(positive, starts)
        # A run of negatives is one flat stretch of the curve, however many distinct scores it has.
        ends_step = np.zeros(len(y), bool)
        ends_step[starts[1:][has_positive[1:] | has_positive[:-1]] - 1] = ends_step[-1] = True
        return cls(patient[order], positive, ends_step, sensitivity)

    def __call__(self, counts: np.ndarray) -> MetricValues:
        cases = self.patient[self.positive]
        positives = weighted_sums(counts, cases, np.ones((1, len(cases))))[0]
        needed = np.ceil(self.sensitivity * positives - ROUNDING).astype(np.int32)
        tallies, sums = np.zeros((5, counts.shape[1]), np.int32), np.zeros((2, counts.shape[1]))
        bootstrap_kernels.walk_roc(
            counts, self.patient, self.positive, self.ends_step, needed, self.control_weight, tallies, sums
        )
        negatives = tallies[1]
        positives[positives * negatives == 0] = np.nan  # discards the resamples with one class
        return {
            "auroc": sums[0] / (2 * positives * negatives),
            "auprc": sums[1] / positives,
            "specificity": 1 - tallies[4] / np.where(positives > 0, negatives, np.nan),
        }

    def sensitivities(self, counts: np.ndarray, false_positive_rates: np.ndarray) -> np.ndarray:
        """The best sensitivity within each of the ascending rates: float32 (rates, resamples)."""
        positives, negatives = weighted_sums(counts, self.patient, [self.positive, ~self.positive])
        allowed = np.outer(negatives, false_positive_rates) + ROUNDING
        found = np.zeros(allowed.shape)
        bootstrap_kernels.trace_roc(counts, self.patient, self.positive, self.ends_step, allowed, found)
        return (found.T / np.where(positives * negatives > 0, positives, np.nan)).astype(np.float32)
