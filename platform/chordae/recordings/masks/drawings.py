"""What a polygon file holds, whichever tool wrote it: the shapes that were drawn on each of its pictures."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from chordae.recordings.masks.shapes import Size
from chordae.recordings.recording import UnreadableRecordingError

MAX_POLYGON_BYTES = 2**28
BACKGROUND = 0
BARE_BOX = "bounding box"  # of an object that nobody outlined
_ERASERS = ("background", "_background_")  # as CVAT and labelme call it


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


def read_json(path: Path) -> Any:
    if path.stat().st_size > MAX_POLYGON_BYTES:
        raise UnreadableRecordingError(f"too large: JSON of more than {MAX_POLYGON_BYTES // 2**20} MiB")
    try:
        return json.loads(path.read_bytes())
    except UnicodeDecodeError as error:
        raise UnreadableRecordingError("JSON that is damaged, or is not in UTF-8") from error
    except (ValueError, RecursionError) as error:
        raise UnreadableRecordingError("truncated or malformed JSON") from error


@contextmanager
def damage_as(cause: str) -> Iterator[None]:
    """For a file in which something is missing, or of the wrong type."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        raise UnreadableRecordingError(cause) from error
