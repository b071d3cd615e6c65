"""Drift of a segmenter: its measurements of every examination, and Dice and HD95 where masks are given."""

from collections.abc import Mapping

import pandas as pd

from chordae.tasks.drift import Drift
from chordae.tasks.masks.observations import WORSE, accuracy_column


class MasksDrift(Drift):
    @property
    def worse(self) -> Mapping[str, int]:
        return {accuracy_column(self.target, metric): towards for metric, towards in WORSE.items()}

    def with_accuracy(self, observed: pd.DataFrame) -> pd.DataFrame:
        """Masks come with the scoring or never, so it is in the log."""
        return observed
