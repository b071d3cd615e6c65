"""Connected parts and convex hulls of masks, with SciPy's results.

SciPy itself would take an exported model's environment past 500 MB.
"""

from collections.abc import Iterable

import numpy as np
from PIL import Image, ImageDraw


def connected_parts(mask: np.ndarray, *, diagonal: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's part, numbered from 1 in reading order; and (4, parts): top, bottom, left and right.

    Bottom and right are just outside. With `diagonal`, pixels that share only a corner are connected.
    """
    padded = np.pad(mask, ((0, 0), (0, 1)))  # so that no run of pixels goes on into the next row
    edges, row = np.flatnonzero(np.diff(padded.ravel(), prepend=False)), padded.shape[1]
    starts, ends = edges[::2], edges[1::2]
    # Each run touches these runs of the row above.
    first = np.searchsorted(ends, starts - row - diagonal, "right")
    counts = np.searchsorted(starts, ends - row + diagonal) - first
    below = np.arange(len(starts)).repeat(counts)
    parts = _groups(len(starts), np.arange(len(below)) + (first + counts - counts.cumsum())[below], below)

    boxes = np.array([[len(mask)], [0], [row], [0]]).repeat(parts.max(initial=-1) + 1, axis=1)
    sides = starts // row, starts // row + 1, starts % row, ends % row
    for box, side, extreme in zip(boxes, sides, [np.minimum, np.maximum] * 2, strict=True):
        extreme.at(box, parts, side)
    values = np.zeros(len(edges) + 1, np.int32)
    values[1::2] = parts + 1
    return values.repeat(np.diff(edges, prepend=0, append=padded.size)).reshape(padded.shape)[:, :-1], boxes


def _groups(count: int, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Union-find: each item's group, numbered from 0 by their first items, where these pairs are joined."""
    root = np.arange(count)
    while len(one):
        np.minimum.at(root, np.maximum(one, other), np.minimum(one, other))
        while not np.array_equal(root, further := root[root]):
            root = further
        apart = root[one] != root[other]
        one, other = root[one[apart]], root[other[apart]]
    return (root == np.arange(count)).cumsum()[root] - 1


def convex_hull(mask: np.ndarray) -> np.ndarray:
    """Filled, as Pillow draws it. The mask must have pixels in two rows."""
    rows = np.flatnonzero(mask.any(axis=1))
    first, last = mask[rows].argmax(axis=1), mask.shape[1] - 1 - mask[rows, ::-1].argmax(axis=1)
    # In the direction of Qhull's corners, which decides how Pillow rounds an edge.
    corners = _chain(np.c_[last, rows].tolist()) + _chain(np.c_[first, rows][::-1].tolist())
    canvas = Image.new("1", mask.shape[::-1])
    ImageDraw.Draw(canvas).polygon(list(dict.fromkeys(corners)), fill=1)
    return np.asarray(canvas)


def _chain(points: Iterable[list[int]]) -> list[tuple[int, int]]:
    """Andrew's monotone chain: the corners of one side of the hull."""
    kept: list[tuple[int, int]] = []
    for x, y in points:
        while len(kept) > 1:
            (x0, y0), (x1, y1) = kept[-2:]
            if (x1 - x0) * (y - y0) > (y1 - y0) * (x - x0):
                break
            kept.pop()
        kept.append((x, y))
    return kept
