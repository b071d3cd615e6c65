"""Drift of a segmenter: its measurements of every examination, and Dice and HD95 where masks are given."""

from collections.abc import Mapping

import pandas as pd

from chordae.tasks.drift import Drift
from chordae.tasks.drift_observations import ACCURACY, SCORES
from chordae.tasks.scores import EXAMINATIONS, Tables


class MasksDrift(Drift):
    @property
    def worse(self) -> Mapping[str, int]:
        return {"dice": -1, "hd95_mm": 1, "hd95_px": 1}

    def observe(self, labels: pd.DataFrame, raw: Tables, comparable: Tables) -> dict[str, pd.DataFrame]:
        measured = comparable[1][EXAMINATIONS].set_index("exam_id").select_dtypes(float)
        measured = measured.filter(regex="^(?!reference_|.*_frame$)")
        return {
            SCORES: measured.assign(**{"figures not measured": measured.isna().sum(axis=1)}),
            ACCURACY: raw[0].filter(["exam_id", *self.worse]).groupby("exam_id").mean().astype(float),
        }

    def with_accuracy(self, observed: pd.DataFrame) -> pd.DataFrame:
        """Masks come with the scoring or never, so `observe` has logged it."""
        return observed
