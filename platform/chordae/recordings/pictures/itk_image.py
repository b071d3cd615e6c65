"""Stills and sequences in MetaImage and NRRD, through SimpleITK."""

import math
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

import numpy as np
import SimpleITK as sitk  # noqa: N813

from chordae.recordings.inflation import ZLIB_OR_GZIP, inflated_size
from chordae.recordings.pictures.grey_frames import GreyFrames, over_black, stated_affine, stated_spacing
from chordae.recordings.pictures.itk_headers import LINK, ItkHeader, metaimage_header, nrrd_header
from chordae.recordings.recording import (
    MAX_BYTES_READ,
    Affine,
    Grid,
    RecordingFacts,
    UnreadableRecordingError,
    check_limits,
)

_MILLIMETRES_IN = {"": 1, "mm": 1, "cm": 10, "m": 1000, "um": 0.001, "microns": 0.001}


@dataclass(frozen=True)
class ItkImage:
    facts: RecordingFacts
    values: np.ndarray  # (frames, height, width, components), as stored
    fields: dict[str, str]  # of the header


@contextmanager
def open_metaimage(file: BinaryIO) -> Iterator[GreyFrames]:
    yield as_recording(read_metaimage(file))


@contextmanager
def open_nrrd(file: BinaryIO) -> Iterator[GreyFrames]:
    yield as_recording(read_nrrd(file))


def read_metaimage(file: BinaryIO) -> ItkImage:
    return _read(file, metaimage_header, "MetaImage")


def read_nrrd(file: BinaryIO) -> ItkImage:
    return _read(file, nrrd_header, "NRRD")


def as_recording(image: ItkImage) -> GreyFrames:
    """Grey, RGB or RGBA. The layers of a segmentation are none of these."""
    components = image.values.shape[-1]
    if components not in (1, 3, 4) or (components > 1 and "Segment0_ID" in image.fields):
        raise UnreadableRecordingError(f"{components} values for each pixel, which are not a colour")
    return GreyFrames.checked(image.facts, lambda: map(over_black, image.values))


def _read(file: BinaryIO, read_header: Callable[[BinaryIO], ItkHeader], kind: str) -> ItkImage:
    """The axes are across, down and time."""
    try:
        header = read_header(file)
        with TemporaryDirectory() as folder:
            Path(folder, LINK).symlink_to(header.pixels.absolute())
            reader = sitk.ImageFileReader()
            reader.SetImageIO(header.image_io)
            reader.SetFileName(str(told := Path(folder, "header")))
            told.write_text(header.with_geometry, "utf-8")
            reader.ReadImageInformation()
            facts = _facts(reader, header, kind)
            one_value = sitk.GetArrayFromImage(sitk.Image([1, 1], reader.GetPixelID(), 1))
            _check_pixels(
                header, math.prod(reader.GetSize()) * reader.GetNumberOfComponents(), one_value.itemsize
            )
            told.write_text(header.bare, "utf-8")
            values = sitk.GetArrayFromImage(reader.Execute())
    except (RuntimeError, KeyError, ValueError, OverflowError, OSError, zlib.error) as error:
        raise UnreadableRecordingError(f"truncated or damaged {kind}") from error
    if _lists_frames(reader, header):
        values = np.moveaxis(values, -1, 0)
    return ItkImage(facts, values.reshape(facts.frames, facts.height, facts.width, -1), header.fields)


def _lists_frames(reader: sitk.ImageFileReader, header: ItkHeader) -> bool:
    """3D Slicer saves a sequence as one slice with a list of values for each pixel, and layers likewise."""
    is_list = "list" in header.fields.get("kinds", "").split() and "Segment0_ID" not in header.fields
    return is_list and reader.GetNumberOfComponents() > 1


def _facts(reader: sitk.ImageFileReader, header: ItkHeader, kind: str) -> RecordingFacts:
    axes: list[int] = [*reader.GetSize(), 1]
    width, height, *others = axes
    if _lists_frames(reader, header):
        others.append(reader.GetNumberOfComponents())
    if reader.GetDimension() < 2 or 0 in reader.GetSize() or sum(size > 1 for size in others) > 1:
        raise UnreadableRecordingError(f"{kind} that is neither an image nor a sequence")
    check_limits(frames := math.prod(others), height, width)
    units = re.findall('"(.*?)"', header.fields.get("spaceunits") or header.fields.get("units", ""))
    scale = _MILLIMETRES_IN.get(next(filter(None, units), "").lower(), math.nan)
    across, down = (scale * step for step in reader.GetSpacing()[:2])
    sizes = (width, height, 1, frames) if _lists_frames(reader, header) else reader.GetSize()
    grid = Grid(sizes, _affine(reader, scale), reader.GetSpacing()[3:])
    spacing, affine = stated_spacing(down, across), grid.affine if header.is_placed else None
    return RecordingFacts(frames, height, width, None, spacing, affine=affine, grid=grid)


def _affine(reader: sitk.ImageFileReader, scale: float) -> Affine | None:
    """ITK's first two coordinates are NIfTI's, negated."""
    axes, matrix = min(reader.GetDimension(), 3), np.eye(4)
    steps = np.reshape(reader.GetDirection(), (reader.GetDimension(), -1)) * reader.GetSpacing()
    matrix[:axes, :axes], matrix[:axes, 3] = steps[:axes, :axes], reader.GetOrigin()[:axes]
    return stated_affine(np.diag([-scale, -scale, scale, 1]) @ matrix)


def _check_pixels(header: ItkHeader, count: int, bytes_each: int) -> None:
    """ITK sets memory aside on the header's word, and gives zeros for MetaImage that does not inflate."""
    if count * bytes_each > MAX_BYTES_READ:
        raise UnreadableRecordingError(f"more than {MAX_BYTES_READ // 2**30} GiB once decoded")
    with header.pixels.open("rb") as file:
        file.seek(header.offset)
        if header.is_compressed:
            size = inflated_size(file, ZLIB_OR_GZIP)
        elif header.is_text:
            size = np.fromfile(file, np.float32, sep=" ").size * bytes_each
        else:
            size = header.pixels.stat().st_size - header.offset
    if size < count * bytes_each:
        raise ValueError("fewer pixels than the header states")
