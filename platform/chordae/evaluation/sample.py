"""A sample: one model's predictions of one label beside the truth, as arrays that can be resampled."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self, TypeVar

import numpy as np
import pandas as pd

from chordae.evaluation.calibration import Risk
from chordae.evaluation.estimate import effective_patients, enough_patients
from chordae.evaluation.folds import order_within_folds, standardised_within_folds
from chordae.evaluation.metric import Metric
from chordae.evaluation.recalibration import RAW
from chordae.evaluation.resampling import BootstrapWeights, JointStatistic, MetricValues, Statistic, singly
from chordae.evaluation.results import Estimates, Result

Rows = np.ndarray | slice
EVERY_ROW = slice(None)
Column = TypeVar("Column", np.ndarray, Risk)


class Taken(Mapping[str, Column]):
    """Some rows of each column. A column is copied when it is first read, since most formulas read few."""

    def __init__(self, whole: Mapping[str, Column], rows: Rows) -> None:
        self._whole: Mapping[str, Column] = whole
        self._rows = rows
        self._read: dict[str, Column] = {}

    def __getitem__(self, name: str) -> Column:
        if name not in self._read:
            self._read[name] = self._whole[name][self._rows]
        return self._read[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._whole)

    def __len__(self) -> int:
        return len(self._whole)


@dataclass(frozen=True, eq=False)
class Sample:
    ranked_tables: ClassVar[Sequence[str]] = ()  # those of `tables` that are taken within folds

    kind: str  # of the task that reports it
    label: str
    metrics: Sequence[Metric]
    patient: np.ndarray  # each row's, from `patient_codes`
    columns: Mapping[str, np.ndarray]  # a formula reads them as `sample[name]`
    notes: Mapping[str, Sequence[str]] = field(default_factory=dict, kw_only=True)  # sentences, by section

    def __getitem__(self, name: str) -> np.ndarray:
        return self.columns[name]

    @property
    def has_enough_patients(self) -> bool:
        """Whether there are enough patients for a percentile interval."""
        return enough_patients(effective_patients(self.patient))

    def take(self, rows: Rows) -> Self:
        return replace(self, patient=self.patient[rows], columns=Taken(self.columns, rows))

    def aligned(self, fold: np.ndarray) -> Self:
        """With every fold's scores on one scale, for metrics that are `within_folds`. Each has two labels."""
        given = self["truth"], self["predicted"], fold
        aligned = {"predicted": standardised_within_folds(*given), "order": order_within_folds(*given)}
        return replace(self, columns={**self.columns, **aligned})

    @property
    def order(self) -> np.ndarray:
        """What a rank correlation sets beside the truth."""
        return self["order" if "order" in self.columns else "predicted"]

    def standing_for(self, whole: Self) -> Self:
        """These rows are those of `whole` that can be ranked, and may have another mix of labels."""
        return self

    def statistic(self, rows: Rows = EVERY_ROW) -> Statistic:
        return singly(self.statistic_of_groups([rows]))

    def statistic_of_groups(self, groups: Sequence[Rows]) -> JointStatistic:
        """It keeps row numbers, and no copy of the rows: a large evaluation holds hundreds of groups."""
        return lambda counts: [
            part.figures(self.metrics, BootstrapWeights(counts, part.patient))
            for part in map(self.take, groups)
        ]

    def figures(self, metrics: Sequence[Metric], weights: BootstrapWeights) -> MetricValues:
        with np.errstate(invalid="ignore", divide="ignore"):
            return {metric.name: metric.formula(self, weights) for metric in metrics if metric.formula}

    def estimates(self, observed: Mapping[str, float], resampled: MetricValues) -> Estimates:
        found = {
            (RAW, metric.name): metric.interval(
                self, observed.get(metric.name, np.nan), resampled.get(metric.name, np.empty(0))
            )
            for metric in self.metrics
        }
        return {name: estimate for name, estimate in found.items() if estimate}

    def described(self, result: Result) -> Result:
        """With what else the task says of these rows, such as their number of events."""
        return result

    def tables(self) -> dict[str, pd.DataFrame]:
        """Curves and matrices, for a whole split. Those named `*.csv` are written beside the report."""
        return {}
