"""Stills and sequences in NIfTI, as CAMUS releases them, through nibabel."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from nibabel import Nifti1Header, Nifti1Image, Nifti2Image
from nibabel.spatialimages import HeaderDataError
from nibabel.wrapstruct import WrapStructError
from numpy.lib.recfunctions import structured_to_unstructured

from chordae.recordings.pictures.grey_frames import GreyFrames, over_black, stated_affine, stated_spacing
from chordae.recordings.quiet import noise_hidden
from chordae.recordings.recording import (
    PLAUSIBLE_MM,
    BoundedFile,
    RecordingFacts,
    UnreadableRecordingError,
    bytes_at,
    check_limits,
)

GZIP = b"\x1f\x8b"
_SPATIAL_UNIT_BITS, _TIME_UNIT_BITS = 0b111, 0b111000
_MILLIMETRES_IN = {1: 1000, 2: 1, 3: 0.001}  # by the codes of nifti1.h: metre, millimetre and micron
_GEOMETRY = (
    *("pixdim", "xyzt_units", "toffset", "sform_code", "srow_x", "srow_y", "srow_z", "qform_code"),
    *("quatern_b", "quatern_c", "quatern_d", "qoffset_x", "qoffset_y", "qoffset_z"),
)
_TICKS_IN_A_SECOND = {8: 1, 16: 1000, 24: 10**6}


@contextmanager
def open_nifti(file: BinaryIO) -> Iterator[GreyFrames]:
    """The axes are across, down, and time on the third or fourth. ITK keeps colour on the fifth."""
    with _image(file) as image:
        sizes: list[int] = [*image.shape, 1, 1, 1, 1]
        width, height, slices, moments, channels, *others = sizes
        is_picture = len(image.shape) > 1 and min(image.shape) > 0 and channels in (1, 3, 4)
        if not is_picture or min(slices, moments) > 1 or max(others) > 1:
            raise UnreadableRecordingError("NIfTI file that is neither an image nor a sequence")
        frames, rate = slices * moments, _frame_rate(image.header) if moments > 1 else None
        spacing = _spacing(image.header)
        is_placed = image.header["sform_code"] or image.header["qform_code"]
        affine = stated_affine(image.affine) if is_placed else None
    check_limits(frames, height, width)

    def planes(channel: int) -> Iterator[np.ndarray]:
        # Each channel reads a stream of its own, since gzip goes back only by starting again.
        with BoundedFile(Path(file.name)) as own, _image(own) as image:
            sequence = image.dataobj.reshape((width, height, frames, channels))
            for index in range(frames):
                plane = sequence[..., index, channel].T
                yield structured_to_unstructured(plane) if plane.dtype.names else plane[..., None]
            image.dataobj.file_like.read(1)  # gzip compares its checksum only at the end

    def values() -> Iterator[np.ndarray]:
        return (over_black(np.dstack(each)) for each in zip(*map(planes, range(channels)), strict=True))

    yield GreyFrames.checked(RecordingFacts(frames, height, width, rate, spacing, affine=affine), values)


def header_for_masks(path: Path) -> Nifti1Header:
    """A new one with this file's grid, units and both of its transforms, and none of its text."""
    with BoundedFile(path) as file, _image(file) as image:
        header = image.header_class()
        sizes = list(image.shape[:4])
        while image.ndim > 4 and len(sizes) > 2 and sizes[-1] == 1:  # these only lead up to the colours
            sizes.pop()
        header.set_data_shape(sizes)
        for name in _GEOMETRY:
            header[name] = image.header[name]
    return header


def _frame_rate(header: Nifti1Header) -> float | None:
    """A step of 1 is what writers put where they know none."""
    step = float(str(header["pixdim"][4]))  # by its shortest digits, so that 0.04 in 32 bits gives 25
    ticks = _TICKS_IN_A_SECOND.get(int(header["xyzt_units"]) & _TIME_UNIT_BITS)
    return ticks / step if ticks and 0 < step < np.inf and step != 1 else None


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
        with noise_hidden("nibabel.global"):
            image = kind.from_stream(stream)
        yield image
    except (
        OSError,
        EOFError,
        ValueError,
        OverflowError,
        zlib.error,
        HeaderDataError,
        WrapStructError,
    ) as error:
        raise UnreadableRecordingError("not a NIfTI file, or a damaged one") from error
