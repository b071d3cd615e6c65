"""A segmenter's predictions have a row for each labelled frame and structure, with Dice and distances."""

from typing import Any

import numpy as np
import pandas as pd

from chordae.evaluation.overlap import DISTANCES, OVERLAPS
from chordae.tasks.masks.params import MASK
from chordae.tasks.scores import EXAMINATIONS, Scores, SideFiles, Tables

MILLIMETRES, PIXELS = (tuple(f"{name}_{unit}" for name in DISTANCES) for unit in ("mm", "px"))
FRAME_METRICS = (*OVERLAPS, *MILLIMETRES, *PIXELS)
# Columns of named structures: which one a row is about, and 1 where the frame's reference lacks it.
STRUCTURE, ABSENT = "structure", "absent"
PARTS = "made_of"  # until a table is finished: the structures that a row's is made of, joined by +
# Those that a table has must tell its frames apart.
FRAME_KEYS = ("patient_id", "exam_id", "view", "recording", "phase", "frame", STRUCTURE)


def where_outlined(table: pd.DataFrame) -> pd.DataFrame:
    """A structure that no reference holds was not outlined, so it has no figures. Nor has a union with it."""
    if ABSENT not in table:
        return table
    held = set(table[STRUCTURE][table[ABSENT] == 0])
    outlined = table.get(PARTS, table[STRUCTURE]).str.split("+").map(held.issuperset).astype(bool)
    marks = {"failed": table["failed"] * outlined, ABSENT: table[ABSENT].where(outlined, 1)}
    figures = table.filter(FRAME_METRICS).where(outlined)
    return table.assign(**figures, **marks).drop(columns=PARTS, errors="ignore")


class MasksScores(Scores):
    """Masks are too large to pool or to keep, so a structure's one output is its Dice. Nothing is fitted."""

    prefix = ""
    goal, tie_break, goal_title = "development_dice", "held_out_loss", "Dice"
    rows_name, row_keys = "frames", FRAME_KEYS
    input_columns = ("phase", "row_spacing_mm", "column_spacing_mm")
    side_files = SideFiles("segmented", "Masks, overlays and curves", always=True)

    @property
    def outputs(self) -> list[str]:
        return ["dice" if self.target.name == MASK else f"dice_{self.target.name}"]

    def truth_matrix(self, truth: pd.DataFrame) -> np.ndarray:
        return np.full((len(truth), 1), np.nan)

    def columns(self, truth: pd.DataFrame, scores: np.ndarray) -> dict[str, Any]:
        """An examination has none: the method gives its frames' rows."""
        return {}

    @classmethod
    def figures(cls, scores: np.ndarray, truth: np.ndarray) -> dict[str, float]:
        return {cls.goal: float(np.nanmean(scores))}

    @classmethod
    def finished(cls, table: pd.DataFrame) -> pd.DataFrame:
        """Millimetres if every row has them, so that no mean mixes units or leaves frames out."""
        if not {*MILLIMETRES, *PIXELS} <= set(table):
            return table
        table = where_outlined(table)
        unspaced = table["hd95_mm"].isna() & table["hd95_px"].notna()
        return table.drop(columns=list(MILLIMETRES if unspaced.any() else PIXELS))

    @classmethod
    def user_tables(cls, tables: Tables) -> Tables:
        """Measurements of the reference masks, and the frames, only if the manifest has any."""
        frames, others = tables[0], dict(tables[1])
        examinations = others.pop(EXAMINATIONS, frames)  # a lone table is the examinations' columns
        if len(frames):
            return examinations, others | {cls.rows_name: frames}
        return examinations.filter(regex="^(?!reference_)"), others
