"""The figures of cross-validated predictions: any task's own, taken within folds and with wider intervals.

Each patient trains the models that test the others, so their errors are correlated, and resampling patients
does not see it. The correlation can double a figure's variance, and no table reveals by how much. The factors
here and in `Metric` come from benchmarks/long/cross_validated_intervals.py.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, TypeVar

import numpy as np
import pandas as pd

from chordae.evaluation.estimate import Estimate
from chordae.evaluation.folds import Folds
from chordae.evaluation.metric import Metric
from chordae.evaluation.rare_values import FEWEST_PATIENTS
from chordae.evaluation.resampling import Bootstrap, JointStatistic, MetricValues, Statistic, singly
from chordae.evaluation.results import Estimates, Result
from chordae.evaluation.sample import EVERY_ROW, Rows, Sample

Value = TypeVar("Value")
NOT_COMPARABLE = "no fold has patients with different labels to compare"
_ALIGNED = "aligned "  # before the names of the figures that are taken within folds


@dataclass(frozen=True, eq=False)
class CrossValidated:
    """It stands in for its sample in an evaluation."""

    sample: Sample
    folds: Folds

    @cached_property
    def is_aligned(self) -> bool:
        """Whether some metric is taken within folds."""
        ranks = any(metric.within_folds for metric in self.sample.metrics)
        return ranks and self.folds.can_align(self.sample.patient)

    @cached_property
    def comparable(self) -> np.ndarray:
        """The rows of the metrics that are taken within folds."""
        if not self.is_aligned:
            return np.ones(len(self._fold), bool)
        return self.folds.comparable(self.sample["truth"], self.sample.patient)

    def aligned(self, rows: np.ndarray) -> Sample:
        """Those `rows`, which must be comparable, with their folds on one scale."""
        if not self.is_aligned:
            return self.sample.take(rows).standing_for(self.sample)
        kept = self.comparable
        return self.sample.take(kept).aligned(self._fold[kept]).take(rows[kept]).standing_for(self.sample)

    def inflation(self, metric: Metric, shared_training: float) -> float:
        """Of a variance. Aligning a fold uses up one of its rows, as fitting a mean does."""
        if self.folds.count(self.sample.patient) < 2:
            return 1.0
        if not (metric.within_folds and self.is_aligned and self.comparable.any()):
            return shared_training
        fold = self._fold[self.comparable]
        return shared_training * (len(fold) - 1) / (len(fold) - len(np.unique(fold)))

    def take(self, rows: Rows) -> Self:
        return replace(self, sample=self.sample.take(rows))

    def statistic(self, rows: Rows = EVERY_ROW) -> Statistic:
        return singly(self.statistic_of_groups([rows]))

    def statistic_of_groups(self, groups: Sequence[Rows]) -> JointStatistic:
        plain = self.sample.statistic_of_groups(groups)
        aligned = [each.statistic() if (each := self.take(rows)._within) else None for rows in groups]
        return lambda counts: [
            with_aligned(figures, within(counts)) if within else figures
            for figures, within in zip(plain(counts), aligned, strict=True)
        ]

    def estimates(self, observed: Mapping[str, float], resampled: MetricValues) -> Estimates:
        found, metrics = self.sample.estimates(observed, resampled), self._metrics
        if self.is_aligned:
            within = self._within and self._within.estimates(aligned_part(observed), aligned_part(resampled))
            rows = None if self.comparable.all() else int(self.comparable.sum())
            for key in [key for key in found if metrics[key[1]].within_folds]:
                if within and key in within:
                    found[key] = replace(within[key], rows=within[key].rows or rows)
                elif np.isfinite(found[key].value):
                    found[key] = Estimate(note=NOT_COMPARABLE)
        return {
            key: estimate.widened(self.inflation(metric, metric.inflation), metric.limits)
            for key, estimate in found.items()
            for metric in [metrics[key[1]]]
        }

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = self.sample.tables()
        if self.is_aligned:
            within = self._within.tables() if self._within else {}
            for name in tables.keys() & self.sample.ranked_tables:
                tables[name] = within.get(name, tables[name] * np.nan)
        return tables

    def described(self, result: Result) -> Result:
        return self.sample.described(result)

    def by_fold(self, metric: Metric) -> pd.DataFrame:
        """Each fold's own figure. A tiny fold is left out: its name may be a patient's."""
        once, records = Bootstrap(len(self.folds.of_patient)), []
        for position, name in enumerate(self.folds.names):
            rows = np.flatnonzero(self._fold == position)
            if (patients := len(np.unique(self.sample.patient[rows]))) >= FEWEST_PATIENTS:
                value = once.observed(self.sample.statistic(rows)).get(metric.name, np.nan)
                records.append((name, metric.name, value, len(rows), patients))
        return pd.DataFrame(records, columns=["fold", "metric", "value", "n", "patients"])

    @cached_property
    def _fold(self) -> np.ndarray:
        return self.folds.of_patient[self.sample.patient]

    @cached_property
    def _metrics(self) -> dict[str, Metric]:
        return {metric.name: metric for metric in self.sample.metrics}

    @cached_property
    def _within(self) -> Sample | None:
        return self.aligned(self.comparable) if self.is_aligned and self.comparable.any() else None


def with_aligned(plain: MetricValues, aligned: MetricValues) -> MetricValues:
    return plain | {_ALIGNED + name: values for name, values in aligned.items()}


def aligned_part(figures: Mapping[str, Value]) -> dict[str, Value]:
    return {name.removeprefix(_ALIGNED): each for name, each in figures.items() if name.startswith(_ALIGNED)}
