"""Videos, through PyAV."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import BinaryIO

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from chordae.recordings.file_format import first_match
from chordae.recordings.formats import VIDEOS
from chordae.recordings.pictures.video_containers import CONTAINERS, Container, all_frames
from chordae.recordings.pictures.video_structure import DAMAGED
from chordae.recordings.pictures.video_survey import survey
from chordae.recordings.recording import (
    RecordingFacts,
    UnreadableRecordingError,
    aspect_of,
    bytes_at,
    check_limits,
)

_SIGNATURE_BYTES = 1024


@dataclass(frozen=True)
class _Orientation:
    """How stored pixels are turned for display: rows and columns swapped, then each perhaps reversed."""

    transposed: bool = False
    row_step: int = 1
    column_step: int = 1

    def apply(self, pixels: np.ndarray) -> np.ndarray:
        return (pixels.swapaxes(0, 1) if self.transposed else pixels)[:: self.row_step, :: self.column_step]


@dataclass(frozen=True)
class _Video:
    file: BinaryIO
    kind: Container
    facts: RecordingFacts
    stored_size: tuple[int, int]
    orientation: _Orientation
    held: np.ndarray  # how many of the frames that are shown each stored one makes

    def frames(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        wanted = Counter(np.searchsorted(self.held.cumsum(), indices, side="right").tolist())
        # All are decoded, so that whether a video is refused never depends on which frames are asked for.
        decoded, converter = 0, VideoReformatter()
        for frame in all_frames(self.file, self.kind):
            if frame.is_corrupt:
                raise UnreadableRecordingError(DAMAGED)
            if (frame.height, frame.width) != self.stored_size:
                raise UnreadableRecordingError("frames of different sizes")
            if decoded in wanted:
                rgb = converter.reformat(frame, format="rgb24", threads=1)
                yield from [self.orientation.apply(rgb.to_ndarray())] * wanted[decoded]
            decoded += 1
        if decoded != len(self.held):
            raise UnreadableRecordingError(DAMAGED)

    stored_values = frames


@contextmanager
def open_video(file: BinaryIO) -> Iterator[_Video]:
    """Of any row of `VIDEOS`. The file may be one that another holds, as DICOM does."""
    if (found := first_match(VIDEOS, bytes_at(file, 0, _SIGNATURE_BYTES))) is None:
        raise UnreadableRecordingError(DAMAGED)
    kind = CONTAINERS[found.name]
    if fault := kind.fault and kind.fault(file, file.seek(0, os.SEEK_END)):
        raise UnreadableRecordingError(fault)
    seen = survey(file, kind)
    stored_size, count = (seen.first.height, seen.first.width), int(seen.held.sum(dtype=float))
    check_limits(count, *stored_size)
    orientation = _orientation_of(seen.first)
    height, width = stored_size[::-1] if orientation.transposed else stored_size
    aspect = aspect_of(*(seen.pixel[::-1] if orientation.transposed else seen.pixel))
    rate = None if (kind.demuxer, count) == ("gif", 1) else seen.rate  # a still
    facts = RecordingFacts(count, height, width, rate, stated_aspect=aspect, repeats=count - len(seen.held))
    yield _Video(file, kind, facts, stored_size, orientation, seen.held)


def _orientation_of(frame: av.VideoFrame) -> _Orientation:
    # The whole matrix is read, since `frame.rotation` mistakes a mirror for a turn.
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return _Orientation()
    a, b, _, c, d = np.sign(np.frombuffer(bytes(matrix), np.int32)[:5]).tolist()
    if a and d and not (b or c):
        return _Orientation(False, d, a)
    if b and c and not (a or d):
        return _Orientation(True, b, c)
    raise UnreadableRecordingError("rotated by other than a right angle")
