"""What every reader of recordings shares: its interface, its error and its limits."""

import io
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import BinaryIO, NamedTuple, Protocol

import numpy as np

Affine = tuple[tuple[float, ...], ...]
MAX_SIDE = 8192
MAX_FRAMES = 100_000
MAX_PIXELS = 20 * 10**9  # in all frames: five minutes of full HD
MAX_FILE_BYTES = MAX_BYTES_READ = 4 * 2**30
PLAUSIBLE_MM = (0.01, 5.0)  # for a side of a pixel
_MAX_ASPECT = 10


class UnreadableRecordingError(Exception):
    """The text is a short cause. It never names the file, since causes are counted in the report."""


class NotAScan(StrEnum):
    """Causes that are no fault: examinations hold such files beside their two-dimensional scans."""

    VOLUME = "a 3-D volume"
    M_MODE = "an M-mode trace"
    SPECTRAL_DOPPLER = "a spectral Doppler trace"
    PAGE = "a still with no scan sector"


class Box(NamedTuple):
    """In pixels, as a slice: `bottom` and `right` are just outside."""

    top: int
    left: int
    bottom: int
    right: int


class Grid(NamedTuple):
    """As ITK sees a file, with its defaults for all that the file leaves unsaid."""

    sizes: tuple[int, ...]  # across, down, and any further axes
    affine: Affine | None
    later_steps: tuple[float, ...]  # along the axes after the third


@dataclass(frozen=True)
class RecordingFacts:
    """Height and width are those of the picture as displayed. A still is one frame with no rate."""

    frames: int
    height: int
    width: int
    frame_rate: float | None
    spacing: tuple[float, float] | None = None  # mm between rows, then columns, where it can be trusted
    region: Box | None = None  # that holds the scan, where the file says so and it can be trusted
    device: str | None = None
    affine: Affine | None = None  # from (column, row, frame) to mm, as in NIfTI, where the file states one
    stated_aspect: float | None = None  # a pixel's width over its height, where the file says they differ
    repeats: int = 0  # how many of a video's frames are not stored, but hold the one before
    grid: Grid | None = field(default=None, compare=False)  # of a MetaImage or NRRD file

    @property
    def pixel_aspect(self) -> float:
        """A pixel's width over its height. An absurd one comes from a damaged header, and counts as 1."""
        aspect = self.spacing[1] / self.spacing[0] if self.spacing else self.stated_aspect or 1.0
        return aspect if 1 / _MAX_ASPECT <= aspect <= _MAX_ASPECT else 1.0


class Recording(Protocol):
    """An open file whose structure has been checked."""

    @property
    def facts(self) -> RecordingFacts: ...

    def frames(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        """Uint8 RGB (height, width, 3) for each of `indices`, which strictly increase. Called once."""

    def stored_values(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        """In place of `frames`, for a mask: never rescaled, and (height, width) unless it is in colour."""


def aspect_of(width: float, height: float) -> float | None:
    """`stated_aspect`, from a pixel's sides in any unit."""
    return float(width / height) if width > 0 and height > 0 and width != height else None


def check_limits(frames: int, height: int, width: int) -> None:
    if max(height, width) > MAX_SIDE:
        raise UnreadableRecordingError(f"more than {MAX_SIDE:,} pixels a side")
    if frames > MAX_FRAMES:
        raise UnreadableRecordingError(f"more than {MAX_FRAMES:,} frames")
    if frames * height * width > MAX_PIXELS:
        raise UnreadableRecordingError(f"more than {MAX_PIXELS // 10**9} billion pixels in all")


class BoundedFile(io.BufferedReader):
    """Python sets aside all the bytes that a read asks for, and a damaged header can ask for gigabytes."""

    def __init__(self, path: Path) -> None:
        super().__init__(io.FileIO(str(path)))
        self.size = os.fstat(self.fileno()).st_size

    def read(self, size: int | None = -1) -> bytes:
        return super().read(size and min(size, self.size))


def open_bounded(path: Path) -> BoundedFile:
    try:
        # Opening a named pipe would wait for ever.
        if not path.is_file():
            raise UnreadableRecordingError("not a file" if path.exists() else "missing file")
        return BoundedFile(path)
    except OSError as error:
        raise UnreadableRecordingError(str(error.strerror).lower()) from error


def bytes_at(file: BinaryIO, offset: int, count: int) -> bytes:
    file.seek(offset)
    return file.read(count)
