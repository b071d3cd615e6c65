"""What the readers of masks share: structures that have names, and may overlap."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from chordae.recordings.recording import RecordingFacts, UnreadableRecordingError


class MisfitMaskError(UnreadableRecordingError):
    """The mask's file is sound, and is not of this recording."""


@dataclass(frozen=True)
class Picture:
    """The recording that a mask is of."""

    path: Path
    frames: int
    height: int
    width: int


def require_fit(mask: RecordingFacts, picture: Picture) -> None:
    if (mask.height, mask.width) != (picture.height, picture.width) or mask.frames not in (1, picture.frames):
        sizes = (f"{each.frames} x {each.height} x {each.width}" for each in (mask, picture))
        raise MisfitMaskError("the mask is {}, and the recording {}".format(*sizes))


def require_size(height: int, width: int, picture: Picture | None) -> None:
    if picture and (height, width) != (picture.height, picture.width):
        raise MisfitMaskError(
            f"the mask was drawn on {width} x {height} pixels, and the recording has "
            f"{picture.width} x {picture.height}"
        )


@dataclass(frozen=True)
class Segments:
    """As with a label map, it has one frame or as many as its recording."""

    facts: RecordingFacts
    names: dict[int, str]  # by value, from 1
    region: Callable[[int, int], np.ndarray]  # of a frame and a value: bool (height, width)
    held: Mapping[int, Collection[int]]  # by frame, the values that it may hold
    # By frame and value, why a structure that is there has no outline to learn from.
    unusable: Mapping[int, Mapping[int, str]] = field(default_factory=dict)

    def union(self, frame: int, values: Collection[int]) -> np.ndarray:
        union = np.zeros((self.facts.height, self.facts.width), bool)
        for value in self.held.get(frame, ()):
            if value in values:
                union |= self.region(frame, value)
        return union

    def stored_values(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        """As label maps, in which a smaller structure covers a larger one."""
        for frame in indices:
            labels = np.zeros(
                (self.facts.height, self.facts.width), np.min_scalar_type(max([0, *self.names]))
            )
            areas = {value: self.region(frame, value).sum() for value in self.held.get(frame, ())}
            for value in sorted(areas, key=areas.__getitem__, reverse=True):
                labels[self.region(frame, value)] = value
            yield labels
