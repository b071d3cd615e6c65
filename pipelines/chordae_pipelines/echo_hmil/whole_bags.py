"""The clips of each examination, as inference takes them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from chordae.model.method import Examinations
from chordae_pipelines.echo_hmil.params import EchoParams
from chordae_pipelines.echo_hmil.views import view_names


class WholeBags:
    """A clip goes by its row among the cohort's recordings."""

    def __init__(self, examinations: Examinations, params: EchoParams, views: Sequence[str] = ()) -> None:
        """`views` are those that the model pools apart."""
        table, recordings = examinations.cohort.examinations, examinations.cohort.recordings
        rows = recordings.groupby("exam_id").indices
        self.params, self.places = params, pd.Index(views).get_indexer(view_names(recordings))
        self._hashes = recordings["sha256"].to_numpy()
        # In the order of their hashes, which says nothing of views or names.
        self._rows = [bag[np.argsort(self._hashes[bag])] for bag in map(rows.get, table["exam_id"])]
        self.cohort, self._stored = examinations.cohort, examinations.arrays

    def rows(self, case: int) -> np.ndarray:
        return self._rows[case][:1] if self.params.pooling == "single" else self._rows[case]

    def clip(self, row: int, phase: float = 0.5) -> np.ndarray:
        """Uint8 (T, H, W, 3), or the mean of a frozen encoder's features (width,)."""
        stored = self._stored[self._hashes[row]]
        if not self.params.reads_pixels:
            return stored.mean(axis=0)
        return stored[frame_indices(len(stored), self.params.frames, phase)]


def frame_indices(stored: int, frames: int, phase: float) -> np.ndarray:
    """One frame from each of `frames` equal parts, at `phase` from 0 to 1. A short clip repeats frames."""
    return ((np.arange(frames) + phase) * stored / frames).astype(int).clip(max=stored - 1)
