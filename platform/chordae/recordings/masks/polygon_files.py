"""Reads a file of COCO, CVAT or labelme, and fills the shapes of one of its pictures."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from chordae.recordings.file_format import first_match, start_of
from chordae.recordings.formats import POLYGONS
from chordae.recordings.masks.drawings import BACKGROUND, BARE_BOX, Drawing, PolygonFile, Shape, damage_as
from chordae.recordings.masks.segments import MisfitMaskError, Picture, Segments, require_size
from chordae.recordings.masks.shapes import Size
from chordae.recordings.not_read import why_not
from chordae.recordings.recording import RecordingFacts, UnreadableRecordingError, check_limits

_INSIDE = 0.9  # of a shape's area


def read_polygon_file(path: Path) -> PolygonFile:
    if found := first_match(POLYGONS, start := start_of(path)):
        return found.read(path)
    raise UnreadableRecordingError(f"{why_not('a file of polygons', start)}")


def segments_of(drawing: Drawing, names: dict[int, str], picture: Picture | None) -> Segments:
    size = drawing.size or (picture and (picture.height, picture.width))
    if not size or min(size) < 1:
        raise MisfitMaskError("the file does not state its picture's size")
    require_size(*size, picture)
    frames = drawing.frames or 1
    if picture and drawing.frames:
        if frames > picture.frames:
            raise MisfitMaskError(
                f"the mask was drawn on {frames} frames or more, and the recording has {picture.frames}"
            )
        frames = picture.frames
    check_limits(frames, *size)
    shapes: dict[int, list[Shape]] = defaultdict(list)
    for shape in drawing.shapes:
        shapes[shape.frame].append(shape)
    unusable = {frame: _unusable(each) for frame, each in shapes.items()}
    held = {
        frame: {shape.value for shape in each} - {BACKGROUND, *unusable[frame]}
        for frame, each in shapes.items()
    }

    def region(frame: int, value: int) -> np.ndarray:
        return _region(value, shapes[frame], size)

    return Segments(RecordingFacts(frames, *size, None), names, region, held, unusable)


def _unusable(shapes: list[Shape]) -> dict[int, str]:
    """Lines and points beside an outline of the same name are its landmarks."""
    outlined = {shape.value for shape in shapes if shape.fill}
    return {
        shape.value: "only interpolated" if shape.interpolated else f"drawn with no area ({shape.kind})"
        for shape in shapes
        if (shape.interpolated and shape.fill) or shape.kind == BARE_BOX or shape.value not in outlined
    }


@damage_as("a shape that is malformed")
def _region(value: int, shapes: list[Shape], size: Size) -> np.ndarray:
    """A shape hides those of other structures below it, but not one that lies inside it."""
    lowest = min(shape.z_order for shape in shapes if shape.value == value)
    # Each is filled once, and kept as bits, since a picture may have hundreds.
    filled = [
        (shape, np.packbits(shape.fill(size)))
        for shape in shapes
        if shape.fill and (shape.value == value or shape.z_order > lowest)
    ]
    region = np.packbits(np.zeros(size, bool))
    for shape, pixels in (each for each in filled if each[0].value == value):
        visible, most_hidden = pixels, _INSIDE * np.bitwise_count(pixels).sum()
        for other, cover in filled:
            is_above = other.z_order > shape.z_order and other.value != value
            if is_above and (
                other.value == BACKGROUND or np.bitwise_count(cover & pixels).sum() <= most_hidden
            ):
                visible = visible & ~cover
        region |= visible
    return np.unpackbits(region, count=size[0] * size[1]).reshape(size).view(bool)
