"""What a model of a number takes from its development data, and carries to new patients."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from chordae.evaluation.conformal import FEWEST_PATIENTS, LEVEL
from chordae.tables.header import normalise_name
from chordae.tasks.decision_params import Decision
from chordae.tasks.number.cut_offs import CutOff
from chordae.tasks.scores import FittedPostprocessor


@dataclass(frozen=True)
class PredictionInterval(FittedPostprocessor):
    """It lies `half_width` to either side of the estimate, which is offset + slope * raw."""

    kind = "number"
    half_width: float | None  # None if the patients were too few
    mean: float  # of the labels: the estimate of a model that has learnt nothing
    patients: int
    cut_offs: tuple[str, ...] = ()  # as `decision.cut_offs` states them
    # Only a recalibration at another site moves the line.
    offset: float = 0
    slope: float = 1

    @property
    def is_recalibrated(self) -> bool:
        return (self.offset, self.slope) != (0, 1)

    def estimate(self, raw: ArrayLike) -> np.ndarray:
        return self.offset + self.slope * np.asarray(raw, float)

    @property
    def warning(self) -> str:
        if self.half_width is not None:
            return ""
        return (
            f"the model gives no prediction interval. One of {LEVEL:.0%} needs {FEWEST_PATIENTS} development "
            f"patients with a label and an estimate, and there are {self.patients}."
        )

    def in_study(self, label: str, decision: Decision, development: pd.DataFrame) -> "PredictionInterval":
        own = (
            each
            for each in decision.cut_offs
            if normalise_name(CutOff.parse(each).label) == normalise_name(label)
        )
        return replace(self, cut_offs=tuple(own), mean=float(development[label].mean()))

    def keeping_threshold(self, old: FittedPostprocessor | None) -> "PredictionInterval":
        """The cut-offs stay where they are, though a new line moves estimates across them."""
        return replace(self, cut_offs=old.cut_offs) if isinstance(old, PredictionInterval) else self
