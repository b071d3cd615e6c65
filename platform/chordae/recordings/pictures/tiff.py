"""TIFF stills and stacks, through Pillow."""

import ctypes
import mmap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image
from PIL.ExifTags import Base as Tag
from PIL.TiffImagePlugin import TiffImageFile

from chordae.recordings.pictures.grey_frames import GreyFrames, over_black
from chordae.recordings.pictures.pillow_image import failures_as_damage, rgb_over_black, upright
from chordae.recordings.pictures.tiff_facts import facts_of
from chordae.recordings.quiet import noise_hidden
from chordae.recordings.recording import (
    BoundedFile,
    RecordingFacts,
    UnreadableRecordingError,
    bytes_at,
    check_limits,
)

_REDUCED_OR_MASK, _REDUCED = 0b101, 2  # in NewSubfileType, and in the older SubfileType
_WHITE_IS_ZERO, _RGB = 0, 2
_SEPARATE_PLANES, _UNASSOCIATED_ALPHA = 2, (2,)


class _WholeReads(BoundedFile):
    """Pillow only warns of a directory that is cut short, and then gives fewer pages."""

    def read(self, size: int | None = -1) -> bytes:
        if len(content := super().read(size)) < (size or 0):
            raise ValueError("the file ends early")
        return content


@dataclass(frozen=True)
class _Stack:
    file: BinaryIO
    pages: list[int]
    shown: GreyFrames
    is_inverted: bool  # Pillow inverts white-is-zero only up to 8 bits

    @property
    def facts(self) -> RecordingFacts:
        return self.shown.facts

    def frames(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        return (255 - frame if self.is_inverted else frame for frame in self.shown.frames(indices))

    def stored_values(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        stored = partial(_decoded, self.file, self.pages, as_numbers=True)
        return GreyFrames(self.facts, stored, self.shown.bits).stored_values(indices)


@contextmanager
def open_tiff(file: BinaryIO) -> Iterator[_Stack]:
    with _quietly(), _WholeReads(Path(file.name)) as directories:
        pages = _pages(image := _opened(directories))
        image.seek(pages[0])
        facts = facts_of(image, len(pages))
        is_inverted = _is_white_zero(image) and image.mode.startswith(("I", "F"))
    yield _Stack(file, pages, GreyFrames.checked(facts, partial(_decoded, file, pages)), is_inverted)


@contextmanager
def _quietly() -> Iterator[None]:
    # Pillow raises libtiff's errors, but has no setting that stops libtiff from printing them too.
    with suppress(AttributeError, OSError):
        ctypes.CDLL(Image.core.__file__).TIFFSetErrorHandler(None)
    with failures_as_damage(), noise_hidden("PIL.TiffImagePlugin"):
        yield


def _opened(file: BinaryIO) -> TiffImageFile:
    if bytes_at(file, 0, 4) == b"MM\0+":
        raise UnreadableRecordingError("big-endian BigTIFF, which is not supported")
    file.seek(0)
    try:
        return TiffImageFile(file)
    except SyntaxError as error:
        if "unknown pixel mode" in str(error) or str(error).isdigit():  # the compression's code
            raise UnreadableRecordingError(
                "TIFF pixels or compression of a kind that is not supported"
            ) from error
        raise


def _pages(image: TiffImageFile) -> list[int]:
    """Those that are frames. Thumbnails and the levels of a pyramid are marked as reduced."""
    pages, kinds = [], set()
    for page in count():
        try:
            image.seek(page)
        except EOFError:
            break
        tags = image.tag_v2
        check_limits(page + 1, tags.get(Tag.TileLength, 1), tags.get(Tag.TileWidth, 1))
        if not (tags.get(Tag.NewSubfileType, 0) & _REDUCED_OR_MASK or tags.get(Tag.SubfileType) == _REDUCED):
            pages.append(page)
            check_limits(len(pages), image.height, image.width)
            kinds.add((image.size, image.mode.startswith(("I", "F"))))
    if len(kinds) > 1:
        raise UnreadableRecordingError("frames of different sizes or depths")
    return pages


def _decoded(file: BinaryIO, pages: list[int], *, as_numbers: bool = False) -> Iterator[np.ndarray]:
    with _quietly():
        image = _opened(file)
    for page in pages:
        with _quietly():
            image.seek(page)
            pixels = _pixels(image, file, as_numbers)
        yield pixels


def _pixels(image: TiffImageFile, file: BinaryIO, as_numbers: bool) -> np.ndarray:
    if _is_beyond_pillow(image):
        return _by_imagecodecs(image, file)
    if as_numbers and image.mode == "L" and _is_white_zero(image):  # as ImageJ saves a mask
        return 255 - np.asarray(image)
    is_numbers = image.mode.startswith(("I", "F")) or image.mode == "L" or (as_numbers and image.mode == "P")
    return np.asarray(image) if is_numbers else rgb_over_black(image)


def _is_beyond_pillow(image: TiffImageFile) -> bool:
    """It keeps only the high bytes of colour, swaps the bytes of big-endian numbers twice, and lacks WebP."""
    tags = image.tag_v2
    is_deep_colour = tags.get(Tag.PhotometricInterpretation) == _RGB and 16 in tags[Tag.BitsPerSample]
    is_swapped = image.mode in ("I", "F") and tags.prefix == b"MM" and image.info["compression"] != "raw"
    return is_deep_colour or is_swapped or image.info["compression"] == "webp"


def _by_imagecodecs(image: TiffImageFile, file: BinaryIO) -> np.ndarray:
    from imagecodecs import tiff_decode

    content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    samples, tags = tiff_decode(content, index=image.tell()), image.tag_v2
    if samples.ndim == 2:
        samples = samples[..., None]
    elif tags.get(Tag.PlanarConfiguration) == _SEPARATE_PLANES:
        samples = np.moveaxis(samples, 0, -1)
    channels = 4 if tags.get(Tag.ExtraSamples) == _UNASSOCIATED_ALPHA else 3
    return upright(over_black(samples[..., :channels]), tags.get(Tag.Orientation))


def _is_white_zero(image: TiffImageFile) -> bool:
    return image.tag_v2.get(Tag.PhotometricInterpretation) == _WHITE_IS_ZERO
