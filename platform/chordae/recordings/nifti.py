"""Grey stills and sequences in NIfTI-1, as CAMUS releases them, through nibabel."""

import gzip
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np
from nibabel import Nifti1Image
from nibabel.spatialimages import HeaderDataError
from nibabel.wrapstruct import WrapStructError

from chordae.recordings.recording import RecordingFacts, UnreadableRecordingError, bytes_at, check_limits

GZIP = b"\x1f\x8b"


@dataclass(frozen=True)
class _Nifti:
    pixels: np.ndarray  # uint8 (frames, height, width)
    facts: RecordingFacts

    def frames(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        return (self.pixels[index, ..., None].repeat(3, axis=-1) for index in indices)


@contextmanager
def open_nifti(file: BinaryIO) -> Iterator[_Nifti]:
    """The axes are across, down and time."""
    compressed = bytes_at(file, 0, len(GZIP)) == GZIP
    file.seek(0)
    try:
        stream = gzip.GzipFile(fileobj=file) if compressed else file
        image = Nifti1Image.from_stream(stream)  # type: ignore[arg-type]
        if len(image.shape) not in (2, 3):
            raise UnreadableRecordingError("NIfTI file that is neither an image nor a sequence")
        width, height, frames = (*image.shape, 1)[:3]
        check_limits(frames, height, width)
        values = np.asarray(image.dataobj).reshape(width, height, frames).T
        stream.read(1)  # gzip compares its checksum only at the end
    except (OSError, EOFError, ValueError, zlib.error, HeaderDataError, WrapStructError) as error:
        raise UnreadableRecordingError("not a NIfTI file, or a damaged one") from error
    pixels = np.nan_to_num(values).clip(0, 255).astype(np.uint8)
    if not np.array_equal(pixels, values):
        raise UnreadableRecordingError("NIfTI values that are not grey levels, 0 to 255")
    across, down = map(float, image.header.get_zooms()[:2])
    spacing = (down, across) if image.header.get_xyzt_units()[0] == "mm" else None
    yield _Nifti(pixels, RecordingFacts(frames, height, width, None, spacing))
