"""The `Drift` part of a task: what is watched of one target once its model is in use.

`model/drift_reference.py` applies it in training, and `operations/drift/` to new examinations. Covariates,
acquisition and features are watched whatever the task. Each `observed` is a table of `drift_observations.py`.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar, NamedTuple

import numpy as np
import pandas as pd

from chordae.evaluation.delong import NormalEstimate
from chordae.evaluation.distributions import Distribution, distributions_of, median_interval
from chordae.evaluation.drift_checks import (
    DISCRIMINATION,
    FEWEST_PATIENTS_NOW,
    DriftCheck,
    distribution_check,
)
from chordae.evaluation.estimate import Estimate
from chordae.tasks.drift_observations import ACCURACY, RAW, TRUTH, in_group, one_per_patient
from chordae.tasks.drift_reference import Reference
from chordae.tasks.scores import Calibrators
from chordae.tasks.task import TaskPart

MEDIAN = "median"


class TimelinePoint(NamedTuple):
    name: str  # a variable, or an output
    measure: str
    estimate: Estimate | NormalEstimate
    patients: int
    reference: float | None


class Drift(TaskPart):
    """By default, the distributions of the score and of its absolute error are watched."""

    field = "drift"
    captions: ClassVar[Mapping[str, str]] = {}  # of the report's charts, by any measure of its `timeline`
    tests: ClassVar[str] = ""  # the report's sentence on any statistical tests of its own
    calibrated: ClassVar[str] = "risks or calls"  # what an alarm of `CALIBRATION` finds to be off
    calibration_note: ClassVar[str] = ""  # under the report's table, if that has any check of calibration

    @property
    def worse(self) -> Mapping[str, int]:
        """Each `ACCURACY` column, and 1 if it is worse when higher, or -1. A search chose by the first."""
        return {f"absolute error of {self.target.name}": 1}

    def with_accuracy(self, observed: pd.DataFrame) -> pd.DataFrame:
        """With the columns of `worse`. They are not logged, since the truth may come later."""
        raw, truth = (observed.get(f"{group}:{self.target.name}", np.nan) for group in (RAW, TRUTH))
        return observed.assign(**{f"{ACCURACY}:{name}": abs(raw - truth) for name in self.worse})

    def search_errors(self, observed: pd.DataFrame) -> dict[str, float]:
        """The standard error of each figure that entered a search's goal."""
        searched = self._accuracy(observed).filter(list(self.worse)[:1])
        return {str(name): values.sem() for name, values in searched.items() if values.var() > 0}

    def add_to(
        self, reference: Reference, observed: pd.DataFrame, calibrators: Calibrators, luck: float | None
    ) -> None:
        """`observed` are the development data, which flatter a search's choice by `luck` standard errors."""
        accuracy = self._accuracy(observed)
        for name, error in self.search_errors(observed).items():
            slopes = accuracy.cov()[name].fillna(0) / accuracy[name].var()  # the others move by regression
            accuracy = (accuracy + slopes * (self.worse[name] * error * (luck or 0))).clip(lower=0)
        reference.distributions[ACCURACY] |= distributions_of(accuracy)

    def checks(
        self, reference: Reference, observed: pd.DataFrame, calibrators: Calibrators
    ) -> Iterator[DriftCheck]:
        """Those that need labels. An alarm of `DISCRIMINATION` asks to retrain, of `CALIBRATION` to refit."""
        observed = self.with_accuracy(observed)
        for name, towards in self.worse.items():
            before, column = reference.distributions[ACCURACY].get(name), f"{ACCURACY}:{name}"
            if before and column in observed and len(rows := observed.dropna(subset=column)):
                values = before.values_in(one_per_patient(rows)[column])
                yield distribution_check(DISCRIMINATION, name, before, values, towards)

    def timeline(
        self, reference: Reference, observed: pd.DataFrame, calibrators: Calibrators
    ) -> Iterator[TimelinePoint]:
        """The figures that need labels, in one period."""
        return medians(self._accuracy(observed), reference.distributions[ACCURACY])

    def recalibrated(
        self, alarms: Sequence[DriftCheck], observed: pd.DataFrame, calibrators: Calibrators
    ) -> Calibrators:
        """After an alarm of `CALIBRATION`: its new calibrator, and any that it rests on. Empty if too few."""
        return {}

    def update(self, reference: Reference, observed: pd.DataFrame, calibrators: Calibrators) -> None:
        """Makes it the reference of a version whose `calibrators` were fitted on `observed`."""

    def _accuracy(self, observed: pd.DataFrame) -> pd.DataFrame:
        return in_group(one_per_patient(self.with_accuracy(observed)), ACCURACY).filter(list(self.worse))


def medians(patients: pd.DataFrame, reference: Mapping[str, Distribution]) -> Iterator[TimelinePoint]:
    for name in patients.columns:
        if len(values := patients[name].dropna().to_numpy(float)) >= FEWEST_PATIENTS_NOW:
            before = reference[name].median if name in reference else None
            yield TimelinePoint(name, MEDIAN, median_interval(values), len(values), before)
