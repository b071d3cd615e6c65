"""Rules that tie a model's outputs together."""

from typing import Protocol, runtime_checkable

import numpy as np
import pandas as pd


@runtime_checkable
class DecisionRule(Protocol):
    def decide(self, predictions: pd.DataFrame) -> pd.DataFrame:
        """Add any decision that combines the calls of several targets."""


@runtime_checkable
class AdjustsPooling(Protocol):
    def adjust_pooled(self, pooled: np.ndarray) -> np.ndarray:
        """Restore any identity between the (cases, outputs) that a mean of the members' log odds breaks."""
