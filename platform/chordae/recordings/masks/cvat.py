"""CVAT's XML, for images and for video: polygons, masks, ellipses and boxes."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from chordae.recordings.masks import shapes
from chordae.recordings.masks.drawings import (
    MAX_POLYGON_BYTES,
    Drawing,
    PolygonFile,
    Shape,
    damage_as,
    numbered,
    stated_size,
)
from chordae.recordings.recording import UnreadableRecordingError
from chordae.recordings.xml_file import read_xml, text_at

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_AREAS = ("polygon", "mask", "ellipse", "box")
_NO_AREA = ("polyline", "points", "cuboid", "skeleton")


@damage_as("a malformed CVAT file")
def read_cvat(path: Path) -> PolygonFile:
    """Labels are numbered in the order of the task's list, without those that are only for tags."""
    root = read_xml(path, MAX_POLYGON_BYTES)
    listed = [label for label in root.iterfind("meta/*/labels/label") if text_at(label, "type") != "tag"]
    used = [each for each in root.iter() if each.tag in ("track", *_AREAS, *_NO_AREA) and each.get("label")]
    values, names = numbered(
        [*(text_at(each, "name") for each in listed), *(text_at(each, "@label") for each in used)]
    )
    if root.find("image") is None:
        return PolygonFile("CVAT", names, [_video(root, values)], is_for_one_picture=True)
    drawings = [
        Drawing(
            image.attrib["name"],
            stated_size(image.get("height"), image.get("width")),
            [_shape(each, values[text_at(each, "@label")]) for each in _shapes_in(image)],
        )
        for image in root.iterfind("image")
    ]
    return PolygonFile("CVAT", names, drawings)


def _video(root: "Element", values: dict[str, int]) -> Drawing:
    if len(root.findall("meta/project/tasks/task")) > 1:
        raise UnreadableRecordingError(
            "a CVAT project of several videos, whose frames are numbered together: export each task alone"
        )
    drawn = [
        _shape(each, values[text_at(track, "@label")])
        for track in root.iterfind("track")
        for each in _shapes_in(track)
        if each.get("outside") != "1"
    ]
    if any(shape.frame < 0 for shape in drawn):
        raise ValueError("not a frame")
    size = stated_size(*(text_at(root, f"meta//original_size/{side}") for side in ("height", "width")))
    last = max([int(text_at(root, "meta//stop_frame") or 0), *(shape.frame for shape in drawn)])
    return Drawing(text_at(root, "meta//source"), size, drawn, last + 1)


def _shapes_in(parent: "Element") -> list["Element"]:
    return [each for each in parent if each.tag in (*_AREAS, *_NO_AREA)]


def _shape(element: "Element", value: int) -> Shape:
    kind, stated = element.tag, dict(element.attrib)
    fill = partial(_fill, kind, stated) if kind in _AREAS else None
    z_order, frame = (int(stated.get(name, 0)) for name in ("z_order", "frame"))
    return Shape(value, kind, fill, z_order, frame, interpolated=stated.get("keyframe") == "0")


def _fill(kind: str, stated: dict[str, str], size: shapes.Size) -> np.ndarray:
    def numbers(*names: str) -> list[float]:
        return [float(stated[name]) for name in names]

    degrees = float(stated.get("rotation", 0))
    if kind == "polygon":
        return shapes.polygon([point.split(",") for point in stated["points"].split(";")], size)
    if kind == "ellipse":
        return shapes.ellipse(numbers("cx", "cy"), numbers("rx", "ry"), size, degrees)
    if kind == "box":
        return shapes.rectangle(numbers("xtl", "ytl", "xbr", "ybr"), size, degrees)
    top, left, height, width = map(int, numbers("top", "left", "height", "width"))
    shapes.require_within(top, left, (height, width), size)
    part = shapes.from_runs(list(map(int, stated["rle"].split(","))), (height, width))
    return shapes.placed(part, top, left, size)
