"""Scoring that explains itself, or that gives tables of its own."""

from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd

from chordae.model.method import Examinations, Pictures
from chordae.tasks.scores import Tables


@dataclass(frozen=True)
class MemberScores:
    members: np.ndarray  # (members, cases, outputs), before pooling
    columns: dict[str, np.ndarray] = field(default_factory=dict)  # more for the predictions, such as a flag
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)  # explanations, by name


@runtime_checkable
class Explains(Protocol):
    def explain(self, network: Any, examinations: Examinations, shares: np.ndarray) -> MemberScores:
        """The scores, with what explains them. `shares` is (members, cases): each member's weight in each."""


@runtime_checkable
class OwnTables(Protocol):
    def tabulate(
        self, network: Any, examinations: Examinations, shares: np.ndarray, pictures: Pictures | None
    ) -> Tables:
        """The predictions themselves, where they are not one row of scores an examination."""
