"""What a trained model cannot score, for a reason that its parameters alone do not tell."""

from typing import Protocol, runtime_checkable

import pandas as pd

from chordae.cohort.cohort import Cohort
from chordae.model.method import Method


@runtime_checkable
class Excludes(Protocol):
    def unusable(self, cohort: Cohort) -> pd.Series:
        """For each of `cohort.recordings`, why it is not to be scored, if so."""


def unusable(method: Method, cohort: Cohort) -> pd.Series:
    if isinstance(method, Excludes):
        return method.unusable(cohort)
    return pd.Series(None, cohort.recordings.index, dtype="str")
