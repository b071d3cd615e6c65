"""Read a video or a still. A file's content decides its format, not its name."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

import numpy as np

from chordae.core.hashing import file_hash
from chordae.recordings.file_format import first_match, format_of, start_of
from chordae.recordings.formats import DICOM, PICTURES
from chordae.recordings.not_read import why_not
from chordae.recordings.recording import (
    MAX_BYTES_READ,
    MAX_FILE_BYTES,
    Recording,
    RecordingFacts,
    UnreadableRecordingError,
    open_bounded,
)


def is_dicom(path: Path) -> bool:
    return format_of(path, [DICOM]) is not None


def picture_hash(path: Path) -> str:
    """Of the file, and of the pixels that it may keep in another."""
    found = format_of(path, PICTURES)
    leading, *others = map(file_hash, (path, *(found.files_beside(path) if found else ())))
    return hashlib.sha256("".join([leading, *others]).encode()).hexdigest() if others else leading


def probe(path: Path) -> RecordingFacts:
    """Check a file's structure, without decoding all of a video."""
    with open_recording(path) as recording:
        return recording.facts


def read_frames(path: Path, count: int | None = None) -> np.ndarray:
    """Uint8 RGB (frames, height, width, 3): every frame, or at most `count` evenly spaced ones."""
    with open_recording(path) as recording:
        facts = recording.facts
        indices = evenly_spaced(facts.frames, facts.frames if count is None else count)
        if len(indices) * facts.height * facts.width * 3 > MAX_BYTES_READ:
            raise UnreadableRecordingError(f"more than {MAX_BYTES_READ // 2**30} GiB once decoded")
        decoded = recording.frames(indices)
        first = next(decoded)  # before memory is set aside on a header's word
        frames = np.empty((len(indices), *first.shape), np.uint8)
        for slot, frame in zip(frames, chain([first], decoded), strict=True):
            slot[...] = frame
        return frames


def evenly_spaced(total: int, count: int) -> list[int]:
    """`count` indices from the first to the last, the middle one if `count` is 1, and none of them twice."""
    if count < 1:
        raise ValueError(f"Cannot choose {count} frames.")
    if count == 1:
        return [total // 2]
    return np.linspace(0, total - 1, min(count, total)).round().astype(int).tolist()


@contextmanager
def open_recording(path: Path) -> Iterator[Recording]:
    start = start_of(path)
    if (found := first_match(PICTURES, start)) is None:
        raise UnreadableRecordingError(f"{why_not('a video or a still', start)}")
    with open_bounded(path) as file:
        if file.size > MAX_FILE_BYTES:
            raise UnreadableRecordingError(f"a file of more than {MAX_FILE_BYTES // 2**30} GiB")
        with found.read(file) as recording:
            yield recording
