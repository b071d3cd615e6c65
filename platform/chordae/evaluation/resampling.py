"""The patient bootstrap, and the two statistics from which every resampled figure is built."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from chordae.evaluation import bootstrap_kernels
from chordae.evaluation.discrimination import ROUNDING
from chordae.evaluation.parallel import MANY_PATIENTS, map_in_threads

MetricValues = dict[str, np.ndarray]  # by name, one value a resample; NaN where the figure is undefined
Statistic = Callable[[np.ndarray], MetricValues]  # of counts (patients, resamples)
JointStatistic = Callable[[np.ndarray], list[MetricValues]]  # several, which may share their work

BLOCK = 256  # resamples that a thread holds at once for a large cohort, which bounds the memory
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
    threaded: bool = True  # for a large cohort. False where other work takes the other cores

    @property
    def is_large(self) -> bool:
        return self.patients >= MANY_PATIENTS

    def counts(self) -> Iterator[np.ndarray]:
        """How often each patient is drawn: uint8 (patients, resamples), a block at a time."""
        generator = np.random.default_rng(self.seed)
        for start in range(0, self.resamples, self._block):
            counts = np.zeros((min(self._block, self.resamples - start), self.patients), np.uint8)
            for first in range(0, len(counts), self._batch):
                part = counts[first : first + self._batch]
                bootstrap_kernels.tally(
                    generator.integers(self.patients, size=part.shape, dtype=np.uint32), part
                )
            yield _transposed(counts)

    def observed(self, statistic: Statistic) -> dict[str, float]:
        return self.observed_jointly(jointly([statistic]))[0]

    def observed_jointly(self, statistic: JointStatistic) -> list[dict[str, float]]:
        found = statistic(np.ones((self.patients, 1), np.uint8))
        return [{name: float(values[0]) for name, values in figures.items()} for figures in found]

    def resampled(self, statistics: Sequence[Statistic]) -> list[MetricValues]:
        """Each statistic's figures, all on the same resamples."""
        return self.resampled_jointly(jointly(statistics))

    def resampled_jointly(self, statistic: JointStatistic) -> list[MetricValues]:
        results: dict[int, MetricValues] = defaultdict(lambda: defaultdict(lambda: np.empty(self.resamples)))
        # The blocks are drawn in turn, so the number of threads changes no figure.
        blocks = (map_in_threads if self.threaded and self.is_large else map)(statistic, self.counts())
        for block, found in enumerate(blocks):
            for position, figures in enumerate(found):
                result = results[position]
                for name, values in figures.items():
                    result[name][block * self._block : (block + 1) * self._block] = values
        return [dict(result) for result in results.values()]

    @property
    def _batch(self) -> int:
        return max(1, DRAWS_AT_ONCE // self.patients)

    @property
    def _block(self) -> int:
        return max(BLOCK, self._batch)


def jointly(statistics: Sequence[Statistic]) -> JointStatistic:
    return lambda counts: [statistic(counts) for statistic in statistics]


def singly(statistic: JointStatistic) -> Statistic:
    """Of one that has a single group."""
    return lambda counts: statistic(counts)[0]


def _transposed(counts: np.ndarray) -> np.ndarray:
    # In tiles that fit the cache; a plain transpose of a large cohort costs more than drawing it.
    result = np.empty(counts.shape[::-1], counts.dtype)
    for start in range(0, len(result), 512):
        result[start : start + 512] = counts[:, start : start + 512].T
    return result


def weighted_sums(counts: np.ndarray, patient: np.ndarray, values: ArrayLike) -> np.ndarray:
    """The sum of each of `values` (columns, rows) over each resample's rows: (columns, resamples)."""
    columns, one_cell = np.ascontiguousarray(values, dtype=float), np.array([len(patient)])
    return bootstrap_kernels.sum_by_group(counts, patient, columns, one_cell, np.ones((1, 1), bool))[0]


@dataclass(frozen=True)
class Cells:
    """Rows that lie in just the same groups form a cell. So each is summed once, though groups overlap."""

    order: np.ndarray  # of the rows, cell by cell
    ends: np.ndarray  # of each cell, in that order
    member: np.ndarray  # (cells, groups)

    @classmethod
    def of(cls, rows: int, groups: Sequence[np.ndarray | slice]) -> "Cells":
        """A group holds each of its rows once."""
        member = np.zeros((len(groups), rows), bool)
        for flags, kept in zip(member, groups, strict=True):
            flags[kept] = True
        order = np.flatnonzero(member.any(axis=0))
        signatures = np.packbits(member, axis=0)
        order = order[np.lexsort(signatures[:, order])]
        differs = np.diff(signatures[:, order]).any(axis=0)
        last = np.flatnonzero(np.append(differs, True)[: len(order)])
        return cls(order, last + 1, np.ascontiguousarray(member[:, order[last]].T))

    def sums(self, counts: np.ndarray, patient: np.ndarray, values: ArrayLike) -> np.ndarray:
        """Each group's `weighted_sums`: (groups, columns, resamples)."""
        columns = np.asarray(values, dtype=float).take(self.order, axis=1)
        return bootstrap_kernels.sum_by_group(counts, patient[self.order], columns, self.ends, self.member)


@dataclass(frozen=True)
class BootstrapWeights:
    """How often each resample draws each row. From a value a row, the methods give a value a resample."""

    counts: np.ndarray  # (patients, resamples)
    patient: np.ndarray  # (rows,)
    _totals: dict[bytes, np.ndarray] = field(default_factory=dict, init=False, repr=False, compare=False)

    @cached_property
    def rows(self) -> np.ndarray:
        return self.total(np.ones(len(self.patient)))

    def total(self, values: np.ndarray) -> np.ndarray:
        """Formulas ask for the same totals over and over, so each is found once."""
        column = np.asarray(values, dtype=float)
        if (key := column.tobytes()) not in self._totals:
            rows = np.flatnonzero(column != 0)  # a class's indicator is mostly zero
            self._totals[key] = weighted_sums(self.counts, self.patient[rows], [column[rows]])[0]
        return self._totals[key].copy()

    def mean(self, values: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore"):  # NaN for a resample that draws none of these rows
            return self.total(values) / self.rows


@dataclass(frozen=True)
class Ranking:
    """Rows from the highest score down. It is the statistic of the ROC and precision-recall curves."""

    cases: np.ndarray  # each one's patient
    controls: np.ndarray
    # For each score that a case has: the cases at or above it, the controls above, and those at or above.
    steps: np.ndarray
    sensitivity: float
    control_weight: float = 1.0  # in precision

    @classmethod
    def of(cls, y: np.ndarray, score: np.ndarray, patient: np.ndarray, sensitivity: float) -> "Ranking":
        order = np.argsort(-score)
        ascending, positive, patient = -score[order], y[order], patient[order]
        of_cases, of_controls = ascending[positive], ascending[~positive]
        levels = np.unique(of_cases)
        above, at_or_above = of_controls.searchsorted(levels), of_controls.searchsorted(levels, "right")
        steps = np.column_stack([of_cases.searchsorted(levels, "right"), above, at_or_above])
        return cls(patient[positive], patient[~positive], steps.astype(np.int32), sensitivity)

    def __call__(self, counts: np.ndarray) -> MetricValues:
        return self.walk(counts)[0]

    def walk(self, counts: np.ndarray) -> tuple[MetricValues, np.ndarray, np.ndarray]:
        """The figures, and how many cases and controls each resample draws."""
        settings = float(self.sensitivity), ROUNDING, float(self.control_weight)
        cases, controls, alarms, discordant, precision = bootstrap_kernels.walk_roc(
            counts, self.cases, self.controls, self.steps, *settings
        )
        # This discards the resamples with one class.
        positives, negatives = np.where((cases > 0) & (controls > 0), [cases, controls], np.nan)
        figures = {
            "auroc": (positives * negatives - discordant) / (positives * negatives),
            "auprc": precision / positives,
            "specificity": 1 - alarms / negatives,
        }
        return figures, cases, controls

    def sensitivities(self, counts: np.ndarray, false_positive_rates: np.ndarray) -> np.ndarray:
        """The best sensitivity within each of the ascending rates: float32 (rates, resamples)."""
        positives, negatives = (BootstrapWeights(counts, side).rows for side in (self.cases, self.controls))
        allowed = np.outer(negatives, false_positive_rates) + ROUNDING
        found = bootstrap_kernels.trace_roc(counts, self.cases, self.controls, self.steps, allowed)
        return (found.T / np.where(positives * negatives > 0, positives, np.nan)).astype(np.float32)
