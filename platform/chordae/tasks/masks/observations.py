"""What is logged of a segmenter: its measurements, and Dice and HD95 where masks are given."""

from functools import partial

import pandas as pd

from chordae.tasks.drift_observations import ACCURACY, SCORES
from chordae.tasks.masks.frames import is_judged
from chordae.tasks.masks.params import MASK
from chordae.tasks.masks.scores import where_outlined
from chordae.tasks.observations import Observations
from chordae.tasks.scores import EXAMINATIONS, Tables
from chordae.tasks.task import Target

WORSE = {"dice": -1, "hd95_mm": 1, "hd95_px": 1}


class MasksObservations(Observations):
    def observe(self, labels: pd.DataFrame, raw: Tables, comparable: Tables) -> dict[str, pd.DataFrame]:
        measured = comparable[1][EXAMINATIONS].set_index("exam_id").select_dtypes(float)
        measured = measured.filter(regex="^(?!reference_|.*_frame$)")
        rows = where_outlined(raw[0])
        frames = rows[is_judged(rows, self.target.name)].filter(["exam_id", *WORSE])
        accuracy = frames.groupby("exam_id").mean().astype(float)
        return {
            SCORES: measured.assign(**{"figures not measured": measured.isna().sum(axis=1)}),
            ACCURACY: accuracy.rename(columns=partial(accuracy_column, self.target)),
        }


def accuracy_column(target: Target, metric: str) -> str:
    return metric if target.name == MASK else f"{metric} of {target.name}"
