"""The clips of each examination, as inference takes them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from chordae.model.method import Examinations
from chordae_pipelines.echo_hmil.params import EchoParams
from chordae_pipelines.echo_hmil.stills import most_alike, opposite_phases, related_groups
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
        self._groups = (
            related_groups(recordings).to_numpy() if params.frame_encoder else np.full(len(recordings), -1)
        )
        self._partners: dict[int, int] = {}
        self.cohort, self._stored = examinations.cohort, examinations.arrays

    def rows(self, case: int) -> np.ndarray:
        return self._distinct(case)[: 1 if self.params.pooling == "single" else None]

    def clip(self, row: int, phase: float = 0.5) -> np.ndarray:
        """T of the stored frames or instances, or the mean of a frozen encoder's features (width,)."""
        stored = self._stored[self._hashes[row]]
        if self.params.reads_features:
            return stored.mean(axis=0)
        if not self.params.frame_encoder:
            return stored[frame_indices(len(stored), self.params.frames, phase)]
        if (partner := self.partner(row)) != row:
            stored = np.concatenate([stored, self._stored[self._hashes[partner]]])
        return stored[opposite_phases(stored, self.params.frames)]

    def partner(self, row: int) -> int:
        """The still that makes a clip with this one. Any other recording has itself."""
        if self._groups[row] >= 0 and row not in self._partners:
            rows = np.flatnonzero(self._groups == self._groups[row])
            rows = rows[np.argsort(self._hashes[rows])]  # so that names and order decide no tie
            stills = np.concatenate([self._stored[each] for each in self._hashes[rows]])
            self._partners |= zip(rows, rows[most_alike(stills)], strict=True)
        return self._partners.get(row, row)

    def _distinct(self, case: int) -> np.ndarray:
        """Two stills that are each other's partners are one clip, which goes by the first."""
        clips = {
            (frozenset((row, self.partner(row))), self.places[row]): row for row in self._rows[case][::-1]
        }
        return self._rows[case][np.isin(self._rows[case], list(clips.values()))]


def frame_indices(stored: int, frames: int, phase: float) -> np.ndarray:
    """One frame from each of `frames` equal parts, at `phase` from 0 to 1. A short clip repeats frames."""
    return ((np.arange(frames) + phase) * stored / frames).astype(int).clip(max=stored - 1)
