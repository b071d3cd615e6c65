"""The results of an evaluation, by variant, split, label and subgroup."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from chordae.evaluation.estimate import Estimate
from chordae.evaluation.metric import Metric
from chordae.evaluation.names import ALL
from chordae.evaluation.recalibration import RAW

Estimates = dict[tuple[str, str], Estimate]  # by calibration and metric
_NO_FOLDS = pd.DataFrame()


@dataclass(frozen=True)
class Group:
    variant: str
    split: str
    label: str
    subgroup: str = ALL
    level: str = ALL


@dataclass(frozen=True, kw_only=True)
class Result:
    kind: str
    metrics: Mapping[str, Metric]  # by name
    n: int  # rows
    patients: int
    events: int | None = None
    minority_class_patients: float = np.nan  # in effective patients
    withheld: str = ""  # why the group has no figures
    estimates: Estimates = field(default_factory=dict)
    calibration: str = RAW  # the one that the model's users would see
    notes: Mapping[str, Sequence[str]] = field(default_factory=dict)  # as in a Sample
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    folds: pd.DataFrame = field(default_factory=lambda: _NO_FOLDS)  # each one's headline figure

    def get(self, metric: str, calibration: str = RAW) -> Estimate:
        """A metric that no calibration changes, such as the AUROC, is found under any."""
        return self.estimates.get((calibration, metric)) or self.estimates.get((RAW, metric), Estimate())

    @property
    def calibrations(self) -> list[str]:
        return list(dict.fromkeys(calibration for calibration, _ in self.estimates))

    @property
    def headline(self) -> Metric:
        return next(metric for metric in self.metrics.values() if metric.key)


@dataclass(frozen=True)
class Results:
    results: dict[Group, Result]

    @property
    def variants(self) -> list[str]:
        return list(dict.fromkeys(group.variant for group in self.results))

    @property
    def splits(self) -> list[str]:
        return list(dict.fromkeys(group.split for group in self.results))

    @property
    def kinds(self) -> list[str]:
        """One label can have several: each of its classes is also a binary label, against the rest."""
        return list(dict.fromkeys(result.kind for result in self.results.values()))

    def of_kind(self, kind: str) -> Self:
        return replace(self, results={g: result for g, result in self.results.items() if result.kind == kind})

    def whole(self, variant: str | None = None, split: str | None = None) -> dict[Group, Result]:
        """The results for whole splits."""
        return {
            group: result
            for group, result in self.results.items()
            if group.subgroup == ALL and variant in (None, group.variant) and split in (None, group.split)
        }

    @property
    def leading(self) -> dict[Group, Result]:
        """What a verdict rests on: the main variant, on held-out rows where there are any."""
        return self.whole(self.variants[0], self.splits[0])

    def subgroups(self, whole: Group) -> dict[Group, Result]:
        return {
            group: result
            for group, result in self.results.items()
            if group.subgroup != ALL
            and (group.variant, group.split, group.label) == (whole.variant, whole.split, whole.label)
        }

    def reported(self, section: str) -> list[str]:
        """The names of the metrics that a section of the report shows."""
        metrics = {name: each for result in self.whole().values() for name, each in result.metrics.items()}
        return [name for name, metric in metrics.items() if metric.section == section and metric.in_report]

    def notes(self, section: str) -> list[str]:
        notes = (note for result in self.whole().values() for note in result.notes.get(section, ()))
        return list(dict.fromkeys(notes))
