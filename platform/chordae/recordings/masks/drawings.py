"""What a polygon file holds, whichever tool wrote it: the shapes that were drawn on each of its pictures."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from chordae.recordings.masks.shapes import Size
from chordae.recordings.recording import UnreadableRecordingError

BACKGROUND = 0
_ERASERS = ("background", "_background_")  # as CVAT and labelme call it
_HIDDEN = 0.9  # of a shape's area


@dataclass(frozen=True)
class Shape:
    value: int
    kind: str  # in the tool's word
    fill: Callable[[Size], np.ndarray] | None  # None if it has no area, as with a line
    z_order: int = 0
    frame: int = 0
    interpolated: bool = False


@dataclass(frozen=True)
class Drawing:
    picture: str  # its path, as the file has it. Empty if it has none
    size: Size | None
    shapes: list[Shape] = field(default_factory=list)
    frames: int | None = None  # the least that its video has. None if it was drawn on a still


@dataclass(frozen=True)
class PolygonFile:
    tool: str
    names: dict[int, str]  # of its structures, by value
    drawings: list[Drawing]
    is_for_one_picture: bool = False  # by its format, so that it may be named after that picture


def numbered(labels: Iterable[str]) -> tuple[dict[str, int], dict[int, str]]:
    """The value of each label, counted from 1, and the structures' names."""
    labels = dict.fromkeys(labels)
    names = dict(enumerate((label for label in labels if label.casefold() not in _ERASERS), 1))
    return dict.fromkeys(labels, BACKGROUND) | {name: value for value, name in names.items()}, names


def stated_size(height: object, width: object) -> Size | None:
    return (int(float(str(height))), int(float(str(width)))) if height and width else None


def region_of(value: int, shapes: list[Shape], size: Size) -> np.ndarray:
    """A shape hides those of other structures below it, but not one that lies inside it."""
    region = np.zeros(size, bool)
    with damage_as("a shape that is malformed"):
        for shape in shapes:
            if shape.value != value or not shape.fill:
                continue
            pixels = shape.fill(size)
            most_hidden = _HIDDEN * pixels.sum()
            visible = pixels.copy()
            for other in shapes:
                if other.z_order > shape.z_order and other.value != value and other.fill:
                    cover = other.fill(size)
                    if other.value == BACKGROUND or (cover & pixels).sum() <= most_hidden:
                        visible &= ~cover
            region |= visible
    return region


@contextmanager
def damage_as(cause: str) -> Iterator[None]:
    """For a file in which something is missing, or of the wrong type."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        raise UnreadableRecordingError(cause) from error
