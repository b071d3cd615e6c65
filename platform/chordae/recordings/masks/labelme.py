"""labelme's file of one picture: polygons, rectangles, circles and masks."""

import base64
import io
import math
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from chordae.recordings.masks.drawings import (
    Drawing,
    PolygonFile,
    Shape,
    damage_as,
    numbered,
    read_json,
    stated_size,
)
from chordae.recordings.masks.shapes import Size, ellipse, placed, polygon, rectangle, require_within
from chordae.recordings.pictures.still import open_png
from chordae.recordings.recording import UnreadableRecordingError

_NO_AREA = ("line", "linestrip", "point", "points")


@damage_as("a malformed labelme file")
def read_labelme(path: Path) -> PolygonFile:
    """Labels are numbered as they first occur. A later shape lies on an earlier one."""
    content = read_json(path)
    drawn = [(each.get("shape_type") or "polygon", str(each["label"]), each) for each in content["shapes"]]
    values, names = numbered(label for _, label, _ in sorted(drawn, key=lambda each: each[0] in _NO_AREA))
    shapes = [
        Shape(values[label], kind, None if kind in _NO_AREA else partial(_fill, kind, shape), z_order)
        for z_order, (kind, label, shape) in enumerate(drawn)
    ]
    size = stated_size(content.get("imageHeight"), content.get("imageWidth"))
    drawing = Drawing(str(content.get("imagePath") or ""), size, shapes)
    return PolygonFile("labelme", names, [drawing], is_for_one_picture=True)


def _fill(kind: str, shape: dict[str, Any], size: Size) -> np.ndarray:
    points = shape["points"]
    if kind == "rectangle" and len(points) == 2:
        return rectangle(points, size)
    if kind == "circle":
        return ellipse(points[0], [math.dist(*points)] * 2, size)
    if kind == "mask":
        with open_png(io.BytesIO(base64.b64decode(shape["mask"]))) as still:
            part = next(still.frames([0])).max(axis=-1) > 0
        left, top = map(int, points[0])
        require_within(top, left, part.shape, size)
        return placed(part, top, left, size)
    if kind in ("polygon", "rectangle", "oriented_rectangle", "rotation"):
        return polygon(points, size)
    raise UnreadableRecordingError("a labelme shape of an unknown type")
