"""The runs of frames that the network sees: a video, a still, or a view's ED and ES stills together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from chordae.evaluation.overlap import Spacing
from chordae.model.method import Examinations
from chordae.tasks.masks.annotations import BETWEEN, ED, ES, Annotation


@dataclass(frozen=True, eq=False)
class Series:
    recordings: Sequence[Any]  # rows of `Cohort.recordings`
    arrays: Mapping[str, np.ndarray]

    def __len__(self) -> int:
        return int(sum(each.frames for each in self.recordings))

    @property
    def first(self) -> Any:
        return self.recordings[0]

    @property
    def shape(self) -> tuple[int, int]:
        return int(self.first.height), int(self.first.width)

    @property
    def spacing(self) -> Spacing | None:
        return (self.first.row_mm, self.first.column_mm) if pd.notna(self.first.row_mm) else None

    @property
    def pixel(self) -> Spacing:
        """A pixel's sides: in mm, or with no spacing in its own height."""
        return self.spacing or (1.0, self.first.pixel_aspect)

    @property
    def is_video(self) -> bool:
        return self.first.frames > 1

    def place(self, frame: int) -> tuple[Any, int]:
        """The recording that holds a frame, and its number there."""
        return (self.first, frame) if self.is_video else (self.recordings[frame], 0)

    def pixels(self, frames: Sequence[int]) -> np.ndarray:
        """Uint8 (frames, size, size)."""
        arrays = {each.sha256: self.arrays[each.sha256] for each in self.recordings}
        return np.stack([arrays[recording.sha256][at, ..., 0] for recording, at in map(self.place, frames)])

    @cached_property
    def annotation(self) -> Annotation:
        parts = [
            Annotation.parse(each.annotation) if pd.notna(each.annotation) else Annotation(self.shape, {}, {})
            for each in self.recordings
        ]
        if self.is_video:
            return parts[0]
        edges = {frame: part.edges[0] for frame, part in enumerate(parts) if part.edges}
        phases = {frame: each.phase for frame, each in enumerate(self.recordings) if pd.notna(each.phase)}
        return Annotation(self.shape, edges, phases, max(part.structures for part in parts))

    def phase(self, frame: int) -> str | None:
        phases = self.annotation.phases
        return phases.get(frame, BETWEEN if self.is_video and {ED, ES} <= set(phases.values()) else None)

    def beat(self) -> tuple[int, int] | None:
        """A labelled ED frame, and the labelled ES frame that is nearest after it, or else before it."""
        labelled = {frame: self.phase(frame) for frame in self.annotation.edges}
        pairs = [(ed, es) for ed in labelled if labelled[ed] == ED for es in labelled if labelled[es] == ES]
        return min(pairs, key=lambda pair: (pair[1] < pair[0], abs(pair[1] - pair[0]), pair), default=None)


def series_of(examinations: Examinations) -> list[list[Series]]:
    """For each examination."""
    by_view: dict[str, dict[object, list[Any]]] = {
        exam: {} for exam in examinations.cohort.examinations["exam_id"]
    }
    for recording in examinations.cohort.recordings.itertuples():
        by_view[recording.exam_id].setdefault(str(recording.view), []).append(recording)
    return [
        [
            Series(group, examinations.arrays)
            for recordings in views.values()
            for group in _grouped(recordings)
        ]
        for views in by_view.values()
    ]


def _grouped(recordings: list[Any]) -> list[list[Any]]:
    stills = sorted((each for each in recordings if each.phase in (ED, ES)), key=lambda each: each.phase)
    sizes = {(still.shape, still.spacing, still.pixel) for still in (Series([each], {}) for each in stills)}
    if [each.phase for each in stills] != [ED, ES] or len(sizes) > 1:
        stills = []
    alone = [[each] for each in recordings if each.Index not in {still.Index for still in stills}]
    return [stills, *alone] if stills else alone
