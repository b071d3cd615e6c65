"""3D Slicer's .seg.nrrd: named segments, in layers where they overlap, and perhaps cropped."""

import re
from dataclasses import replace
from itertools import count, takewhile
from pathlib import Path

import numpy as np

from chordae.recordings.masks.drawings import damage_as
from chordae.recordings.masks.segments import MisfitMaskError, Picture, Segments, require_size
from chordae.recordings.masks.shapes import placed, require_within
from chordae.recordings.pictures.itk_image import ItkImage, read_nrrd
from chordae.recordings.recording import UnreadableRecordingError, check_limits, open_bounded

# The image that was segmented: 16 numbers from its pixels to RAS, and the first and last index of each axis.
_REFERENCE = re.compile(r"Reference image geometry\|((?:[^;|&]+;){21}[^;|&]+)")


@damage_as("a Slicer segmentation whose header is malformed")
def read_slicer(path: Path, picture: Picture | None) -> Segments:
    """A segment keeps its label value, unless those repeat in layers. Then they are numbered in order."""
    with open_bounded(path) as file:
        image = read_nrrd(file)
    fields = image.fields
    if "Fractional" in fields.get(
        "Segmentation_SourceRepresentation", fields.get("Segmentation_MasterRepresentation", "")
    ):
        raise UnreadableRecordingError("a fractional Slicer segmentation: save it as a binary labelmap")
    numbers = list(
        takewhile(lambda at: any(f"Segment{at}_{key}" in fields for key in ("ID", "Name")), count())
    )
    # Before version 4.11, each segment had a layer to itself.
    layers = [
        int(fields.get(f"Segment{at}_Layer", at if image.values.shape[-1] > 1 else 0)) for at in numbers
    ]
    labels = [int(fields.get(f"Segment{at}_LabelValue", 1)) for at in numbers]
    if (
        not all(0 <= layer < image.values.shape[-1] for layer in layers)
        or min(labels) < 1
        or max(labels) >= 2**32
    ):
        raise ValueError("no such layer or value")
    values = labels if len(set(labels)) == len(labels) else [at + 1 for at in numbers]
    names = {value: fields.get(f"Segment{at}_Name", "") for at, value in enumerate(values)}
    (first, top, left), (frames, *size) = _place(image, picture)
    check_limits(frames, *size)

    def region(frame: int, value: int) -> np.ndarray:
        at = values.index(value)
        return _pasted(
            image.values[frame - first, ..., layers[at]] == labels[at], top, left, (size[0], size[1])
        )

    painted = [first + at for at, plane in enumerate(image.values) if plane.any()]
    if painted and not 0 <= painted[0] <= painted[-1] < frames:
        raise MisfitMaskError(f"part of the mask lies outside the recording's {frames} frames")
    facts = replace(image.facts, frames=frames, height=size[0], width=size[1])
    return Segments(facts, dict(sorted(names.items())), region, dict.fromkeys(painted, values))


def _place(image: ItkImage, picture: Picture | None) -> tuple[list[int], list[int]]:
    """Where its first pixel lies in the whole, and the whole's size, each as frames, rows and columns."""
    size = list(image.values.shape[:3])
    corner = list(map(int, image.fields.get("Segmentation_ReferenceImageExtentOffset", "0 0 0").split()))[
        ::-1
    ]
    stated = _REFERENCE.search(image.fields.get("Segmentation_ConversionParameters", ""))
    if stated and image.facts.affine and size != [1, 1, 1]:  # one pixel stands for an empty segmentation
        numbers = np.array(stated[1].split(";"), float)
        start, end = numbers[16::2], numbers[17::2]
        to_whole = np.linalg.solve(numbers[:16].reshape(4, 4), image.facts.affine)[:3]
        shift = to_whole[:, 3].round()
        if not np.allclose(to_whole, np.column_stack([np.eye(3), shift]), atol=0.01):
            raise MisfitMaskError(
                "the segmentation was resampled or moved, so its pixels are not its image's"
            )
        corner, size = ([*map(int, each[::-1])] for each in (shift - start, end - start + 1))
    elif any(corner) or size == [1, 1, 1]:
        reach = [at + length for at, length in zip(corner, size, strict=True)]
        size = [picture.frames if reach[0] > 1 else 1, picture.height, picture.width] if picture else reach
    if len(corner) != 3 or min(size) < 1:
        raise ValueError("no place")
    require_size(size[1], size[2], picture)
    return corner, size


def _pasted(part: np.ndarray, top: int, left: int, size: tuple[int, int]) -> np.ndarray:
    """Slicer may pad a segmentation past its image's edge."""
    rows, columns = (np.flatnonzero(part.any(axis=axis)) for axis in (1, 0))
    if not len(rows):
        return np.zeros(size, bool)
    part, top, left = (
        part[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1],
        top + rows[0],
        left + columns[0],
    )
    require_within(top, left, part.shape, size)
    return placed(part, top, left, size)
