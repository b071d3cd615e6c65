"""COCO's instance annotations: polygons in one part or several, and run lengths, compressed or not."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from chordae.recordings.masks.drawings import (
    BARE_BOX,
    Drawing,
    PolygonFile,
    Shape,
    damage_as,
    read_json,
    stated_size,
)
from chordae.recordings.masks.segments import MisfitMaskError
from chordae.recordings.masks.shapes import Size, from_runs, polygon
from chordae.recordings.recording import UnreadableRecordingError

_MORE, _SIGN, _BITS, _MAX_BITS = 0x20, 0x10, 5, 35


@damage_as("a malformed COCO file")
def read_coco(path: Path) -> PolygonFile:
    """A category's value is its id, or one more in a file that counts them from 0."""
    content = read_json(path)
    annotations = content["annotations"]
    shift = any(int(each["category_id"]) == 0 for each in annotations)
    names = {int(each["id"]) + shift: str(each["name"]) for each in content["categories"]}
    names = {value: name for value, name in sorted(names.items()) if 0 < value < 2**32}
    drawings = {
        str(each["id"]): Drawing(str(each["file_name"]), stated_size(each.get("height"), each.get("width")))
        for each in content["images"]
    }
    if len(drawings) < len(content["images"]):
        raise UnreadableRecordingError("a COCO file in which two images have the same id")
    for each in annotations:
        value, image = int(each["category_id"]) + shift, str(each["image_id"])
        if value not in names or image not in drawings:
            raise UnreadableRecordingError("a COCO annotation of an image or a category that is not listed")
        outline = each.get("segmentation")
        is_box = not outline or outline == [[]]
        shape = Shape(value, BARE_BOX, None) if is_box else Shape(value, "polygon", partial(_fill, outline))
        drawings[image].shapes.append(shape)
    return PolygonFile("COCO", names, list(drawings.values()))


def _fill(segmentation: Any, size: Size) -> np.ndarray:
    if isinstance(segmentation, dict):
        height, width = segmentation["size"]
        if (height, width) != size:
            raise MisfitMaskError(
                f"the mask is {width:g} x {height:g} pixels, and the picture {size[1]} x {size[0]}"
            )
        counts = segmentation["counts"]
        return from_runs(_decompressed(counts) if isinstance(counts, str) else counts, size[::-1]).T
    union = np.zeros(size, bool)
    for part in segmentation if isinstance(segmentation[0], list) else [segmentation]:
        union |= polygon(part, size)
    return union


def _decompressed(text: str) -> list[int]:
    """Signed numbers of five bits a letter. After the third, each is a difference from the run two back."""
    runs: list[int] = []
    number = bits = 0
    for letter in text:
        code = ord(letter) - ord("0")
        if not 0 <= code < 2 * _MORE or bits > _MAX_BITS:
            raise ValueError("not run lengths")
        number, bits = number | (code % _MORE) << bits, bits + _BITS
        if not code & _MORE:
            number -= 1 << bits if code & _SIGN else 0
            runs.append(number + (runs[-2] if len(runs) > 2 else 0))
            number = bits = 0
    return runs
