"""What every reader of recordings shares: its interface, its error and its limits."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import BinaryIO, Protocol

import numpy as np

MAX_FRAME_PIXELS = 4096 * 4096
MAX_FRAMES = 100_000
MAX_BYTES_READ = 4 * 2**30


class UnreadableRecordingError(Exception):
    """The text is a short cause. It never names the file, since causes are counted in the report."""


@dataclass(frozen=True)
class RecordingFacts:
    """Height and width are those of the picture as displayed. A still is one frame with no rate."""

    frames: int
    height: int
    width: int
    frame_rate: float | None


class Recording(Protocol):
    """An open file whose structure has been checked."""

    @property
    def facts(self) -> RecordingFacts: ...

    def frames(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        """Uint8 RGB (height, width, 3) for each of `indices`, which strictly increase. Called once."""


def check_limits(frames: int, height: int, width: int) -> None:
    if height * width > MAX_FRAME_PIXELS:
        raise UnreadableRecordingError(f"more than {MAX_FRAME_PIXELS:,} pixels in a frame")
    if frames > MAX_FRAMES:
        raise UnreadableRecordingError(f"more than {MAX_FRAMES:,} frames")


def bytes_at(file: BinaryIO, offset: int, count: int) -> bytes:
    file.seek(offset)
    return file.read(count)
