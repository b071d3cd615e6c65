"""A challenger and its rivals, scored on the same rows."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd

from chordae.evaluation.subgroups import SMALLEST_GROUP
from chordae.tasks.calibrators import Calibrators
from chordae.tasks.gate_params import GateParams


@dataclass(frozen=True, eq=False)
class ScoredModel:
    rows: pd.DataFrame  # a predictions table of raw scores
    operating: Calibrators = field(default_factory=dict)
    network: str | None = None  # equal for versions that differ only in their calibrators and thresholds
    # From thresholds and `rows` to the same rows with any calls by the model's own rule.
    decided: Callable[[Mapping[str, float], pd.DataFrame], pd.DataFrame] = lambda thresholds, rows: rows

    def shares_network(self, other: Self) -> bool:
        return self.network is not None and self.network == other.network


@dataclass(frozen=True, eq=False)
class Evidence:
    challenger: ScoredModel
    rivals: Mapping[str, ScoredModel]  # by title, such as "the champion"
    groups: Mapping[str, pd.Series]  # each row's level, by column
    policy: GateParams
    floor: float  # of sensitivity

    def subgroups(self) -> Iterator[tuple[str, np.ndarray]]:
        """Each one's words in the name of a check, and its rows."""
        for column, levels in self.groups.items():
            if levels.nunique() > 1:
                for level in levels.sort_values().unique():
                    rows = (levels == level).to_numpy()
                    # A level that few patients have could name them.
                    is_rare = self.challenger.rows["patient_id"][rows].nunique() < SMALLEST_GROUP
                    yield f" where {column} is {'a rare level' if is_rare else level}", rows
