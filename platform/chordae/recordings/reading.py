"""Read a video or a still. A file's content decides its format, not its name."""

import hashlib
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import numpy as np

from chordae.core.hashing import file_hash
from chordae.recordings.pictures import metaimage
from chordae.recordings.pictures.dicom import open_dicom
from chordae.recordings.pictures.nifti import open_nifti
from chordae.recordings.pictures.still import open_jpeg, open_png
from chordae.recordings.pictures.video import open_avi, open_mp4
from chordae.recordings.recording import (
    MAX_BYTES_READ,
    MAX_FILE_BYTES,
    BoundedFile,
    Recording,
    RecordingFacts,
    UnreadableRecordingError,
    bytes_at,
)

__all__ = [
    "SUFFIXES",
    "RecordingFacts",
    "UnreadableRecordingError",
    "evenly_spaced",
    "is_dicom",
    "open_recording",
    "picture_hash",
    "probe",
    "read_frames",
]


@dataclass(frozen=True)
class _Format:
    name: str
    suffixes: tuple[str, ...]
    signature: bytes  # a regular expression over the start of the file
    open: Callable[[BinaryIO], AbstractContextManager[Recording]]


_DICOM = _Format("DICOM", (".dcm", ".dicom"), rb".{128}DICM", open_dicom)
_FORMATS = (
    _DICOM,  # first, since its preamble may be another format's header
    _Format("MP4", (".mp4",), rb"....(ftyp|moov|mdat|free|wide)", open_mp4),
    _Format("AVI", (".avi",), rb"RIFF....AVI ", open_avi),
    _Format("PNG", (".png",), rb"\x89PNG\r\n\x1a\n", open_png),
    _Format("JPEG", (".jpg", ".jpeg"), rb"\xff\xd8\xff", open_jpeg),
    _Format("NIfTI", (".nii",), rb"\x1f\x8b|\x5c\x01\x00\x00|\x00\x00\x01\x5c|....n\+2", open_nifti),
    _Format("MetaImage", (".mhd", ".mha"), metaimage.SIGNATURE, metaimage.open_metaimage),
)
_SIGNATURE_BYTES = 256
SUFFIXES = frozenset(suffix for known in _FORMATS for suffix in known.suffixes)


def is_dicom(path: Path) -> bool:
    try:
        with _opened(path) as file:
            return bool(re.match(_DICOM.signature, file.read(_SIGNATURE_BYTES), re.DOTALL))
    except UnreadableRecordingError:
        return False


def picture_hash(path: Path) -> str:
    """Of the file, and of the pixels that it may keep in another."""
    own, *others = map(file_hash, (path, *metaimage.pixel_files(path)))
    return hashlib.sha256("".join([own, *others]).encode()).hexdigest() if others else own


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
    with _opened(path) as file:
        start = bytes_at(file, 0, _SIGNATURE_BYTES)
        if not start:
            raise UnreadableRecordingError("empty file")
        if file.size > MAX_FILE_BYTES:
            raise UnreadableRecordingError(f"a file of more than {MAX_FILE_BYTES // 2**30} GiB")
        found = next((known for known in _FORMATS if re.match(known.signature, start, re.DOTALL)), None)
        if found is None:
            *names, last = (known.name for known in _FORMATS)
            raise UnreadableRecordingError(f"not a {', '.join(names)} or {last} file")
        with found.open(file) as recording:
            yield recording


def _opened(path: Path) -> BoundedFile:
    try:
        # Opening a named pipe would wait for ever.
        if not path.is_file():
            raise UnreadableRecordingError("not a file" if path.exists() else "missing file")
        return BoundedFile(path)
    except OSError as error:
        raise UnreadableRecordingError(str(error.strerror).lower()) from error
