"""What every reader of recordings shares: its interface, its error and its limits."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import BinaryIO, NamedTuple, Protocol

import numpy as np

MAX_SIDE = 8192
MAX_FRAMES = 100_000
MAX_BYTES_READ = 4 * 2**30


class UnreadableRecordingError(Exception):
    """The text is a short cause. It never names the file, since causes are counted in the report."""


class Box(NamedTuple):
    """In pixels, as a slice: `bottom` and `right` are just outside."""

    top: int
    left: int
    bottom: int
    right: int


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


class Recording(Protocol):
    """An open file whose structure has been checked."""

    @property
    def facts(self) -> RecordingFacts: ...

    def frames(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        """Uint8 RGB (height, width, 3) for each of `indices`, which strictly increase. Called once."""


def check_limits(frames: int, height: int, width: int) -> None:
    if max(height, width) > MAX_SIDE:
        raise UnreadableRecordingError(f"more than {MAX_SIDE:,} pixels a side")
    if frames > MAX_FRAMES:
        raise UnreadableRecordingError(f"more than {MAX_FRAMES:,} frames")


def bytes_at(file: BinaryIO, offset: int, count: int) -> bytes:
    file.seek(offset)
    return file.read(count)
