"""Drift of a segmenter: its measurements of every examination, and Dice and HD95 where masks are given."""

from collections.abc import Mapping

import pandas as pd

from chordae.tasks.drift import Drift
from chordae.tasks.drift_observations import ACCURACY, SCORES
from chordae.tasks.masks.frames import is_judged
from chordae.tasks.masks.params import MASK
from chordae.tasks.masks.scores import where_outlined
from chordae.tasks.scores import EXAMINATIONS, Tables

_WORSE = {"dice": -1, "hd95_mm": 1, "hd95_px": 1}


class MasksDrift(Drift):
    @property
    def worse(self) -> Mapping[str, int]:
        return {self._named(metric): towards for metric, towards in _WORSE.items()}

    def observe(self, labels: pd.DataFrame, raw: Tables, comparable: Tables) -> dict[str, pd.DataFrame]:
        measured = comparable[1][EXAMINATIONS].set_index("exam_id").select_dtypes(float)
        measured = measured.filter(regex="^(?!reference_|.*_frame$)")
        rows = where_outlined(raw[0])
        frames = rows[is_judged(rows, self.target.name)].filter(["exam_id", *_WORSE])
        return {
            SCORES: measured.assign(**{"figures not measured": measured.isna().sum(axis=1)}),
            ACCURACY: frames.groupby("exam_id").mean().astype(float).rename(columns=self._named),
        }

    def with_accuracy(self, observed: pd.DataFrame) -> pd.DataFrame:
        """Masks come with the scoring or never, so `observe` has logged it."""
        return observed

    def _named(self, metric: str) -> str:
        return metric if self.target.name == MASK else f"{metric} of {self.target.name}"
