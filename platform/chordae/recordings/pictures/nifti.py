"""Grey stills and sequences in NIfTI, as CAMUS releases them, through nibabel."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import numpy as np
from nibabel import Nifti1Header, Nifti1Image, Nifti2Image
from nibabel.spatialimages import HeaderDataError
from nibabel.wrapstruct import WrapStructError

from chordae.recordings.pictures.grey_frames import GreyFrames, stated_affine, stated_spacing
from chordae.recordings.recording import (
    PLAUSIBLE_MM,
    RecordingFacts,
    UnreadableRecordingError,
    bytes_at,
    check_limits,
)

GZIP = b"\x1f\x8b"
_SPATIAL_UNIT_BITS = 0b111
_MILLIMETRES_IN = {1: 1000, 2: 1, 3: 0.001}  # by the codes of nifti1.h: metre, millimetre and micron


@contextmanager
def open_nifti(file: BinaryIO) -> Iterator[GreyFrames]:
    """The axes are across, down and time."""
    with _image(file) as image:
        if len(image.shape) not in (2, 3) or min(image.shape) < 1:
            raise UnreadableRecordingError("NIfTI file that is neither an image nor a sequence")
        width, height, frames = (*image.shape, 1)[:3]
        spacing = _spacing(image.header)
        is_placed = image.header["sform_code"] or image.header["qform_code"]
        affine = stated_affine(image.affine) if is_placed else None
    check_limits(frames, height, width)

    def values() -> Iterator[np.ndarray]:
        with _image(file) as image:
            sequence = image.dataobj.reshape((width, height, frames))
            for index in range(frames):
                yield sequence[..., index].T
            image.dataobj.file_like.read(1)  # gzip compares its checksum only at the end

    yield GreyFrames.checked(RecordingFacts(frames, height, width, None, spacing, affine=affine), values)


def _spacing(header: Nifti1Header) -> tuple[float, float] | None:
    """nibabel states no unit unless it is told one. Such a spacing is in mm, where that is plausible."""
    across, down = map(float, header.get_zooms()[:2])
    if not stated_spacing(down, across):
        return None
    if scale := _MILLIMETRES_IN.get(int(header["xyzt_units"]) & _SPATIAL_UNIT_BITS):
        return scale * down, scale * across
    low, high = PLAUSIBLE_MM
    return (down, across) if low <= down <= high and low <= across <= high else None


@contextmanager
def _image(file: BinaryIO) -> Iterator[Any]:
    compressed = bytes_at(file, 0, len(GZIP)) == GZIP
    file.seek(0)
    try:
        stream: Any = gzip.GzipFile(fileobj=file) if compressed else file
        kind = Nifti2Image if bytes_at(stream, 4, 3) == b"n+2" else Nifti1Image
        yield kind.from_stream(stream)
    except (OSError, EOFError, ValueError, zlib.error, HeaderDataError, WrapStructError) as error:
        raise UnreadableRecordingError("not a NIfTI file, or a damaged one") from error
