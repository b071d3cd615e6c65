"""Turns polygons, ellipses and run lengths into pixels."""

from collections.abc import Sequence

import numpy as np

from chordae.recordings.masks.segments import MisfitMaskError
from chordae.recordings.recording import UnreadableRecordingError

Size = tuple[int, int]  # height and width
MOST_OFF_PICTURE = 0.1  # of its area: a structure that the edge cuts may be drawn a little past it
_GRID = 256
_MAX_POINTS, _MAX_COORDINATE = 20_000, 1e9
_ELLIPSE_POINTS = 720  # the polygon is within 0.04 pixels of the largest ellipse


def polygon(coordinates: Sequence, size: Size) -> np.ndarray:
    """As annotation tools have it: (0, 0) is the picture's corner, half a pixel from the first centre."""
    points = np.array(coordinates, float).reshape(-1, 2)
    if not (np.abs(points) < _MAX_COORDINATE).all():
        raise ValueError("not a place")
    if len(points) > _MAX_POINTS:
        raise UnreadableRecordingError(f"a polygon of more than {_MAX_POINTS:,} points")
    return filled_on_picture(points - 0.5, size) if len(points) > 2 else np.zeros(size, bool)


def rectangle(corners: Sequence, size: Size, degrees: float = 0) -> np.ndarray:
    first, opposite = np.array(corners, float).reshape(2, 2)
    square = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
    return _turned((first + opposite) / 2, square * (opposite - first) / 2, degrees, size)


def ellipse(centre: Sequence, radii: Sequence, size: Size, degrees: float = 0) -> np.ndarray:
    angles = np.linspace(0, 2 * np.pi, _ELLIPSE_POINTS, endpoint=False)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    return _turned(np.array(centre, float), circle * np.array(radii, float), degrees, size)


def from_runs(runs: Sequence[int], size: Size) -> np.ndarray:
    """Row by row, beginning with a run of background."""
    if min(runs) < 0 or sum(runs) != size[0] * size[1]:
        raise UnreadableRecordingError("run lengths that do not add up to the mask's size")
    return (np.arange(len(runs)) % 2 == 1).repeat(runs).reshape(size)


def require_within(top: int, left: int, part: Size, size: Size) -> None:
    if min(top, left, *part) < 0 or top + part[0] > size[0] or left + part[1] > size[1]:
        raise MisfitMaskError(f"part of the mask lies outside the picture's {size[1]} x {size[0]} pixels")


def placed(part: np.ndarray, top: int, left: int, size: Size) -> np.ndarray:
    whole = np.zeros(size, bool)
    whole[top : top + part.shape[0], left : left + part.shape[1]] = part
    return whole


def filled_on_picture(points: np.ndarray, size: Size) -> np.ndarray:
    """Here and below, a pixel's centre has whole coordinates, and `points` are (points, 2), as x and y."""
    if (share := _share_off_picture(points, size)) > MOST_OFF_PICTURE:
        raise MisfitMaskError(
            f"the outline lies off the picture, with {share:.0%} of its area outside {size[1]} x {size[0]} "
            "pixels: if it was drawn on a copy of another size, scale its points"
        )
    return filled(points, size)


def filled(points: np.ndarray, size: Size) -> np.ndarray:
    """The pixels whose centres lie inside. Pillow would add those that the edge only touches."""
    (x0, y0), (x1, y1), rows = points.T, np.roll(points, -1, axis=0).T, np.arange(size[0])[:, None]
    row, edge = np.nonzero((y0 <= rows) != (y1 <= rows))
    crossing = x0[edge] + (row - y0[edge]) * (x1 - x0)[edge] / (y1 - y0)[edge]
    crossings = np.zeros((size[0], size[1] + 1), int)
    np.add.at(crossings, (row, np.ceil(crossing).clip(0, size[1]).astype(int)), 1)
    return crossings.cumsum(axis=1)[:, :-1] % 2 == 1


def _share_off_picture(points: np.ndarray, size: Size) -> float:
    """Counted on a grid over its box, so that an outline's size costs nothing and it may cross itself."""
    corner, step = points.min(axis=0), np.ptp(points, axis=0) / (_GRID - 1)
    far_edges = np.array(size[::-1]) - 0.5
    if not step.all() or ((points >= -0.5) & (points <= far_edges)).all():
        return 0.0
    inside = corner + step * np.argwhere(filled((points - corner) / step, (_GRID, _GRID)).T)
    return float(((inside < -0.5) | (inside > far_edges)).any(axis=1).mean()) if len(inside) else 0.0


def _turned(centre: np.ndarray, offsets: np.ndarray, degrees: float, size: Size) -> np.ndarray:
    """Clockwise on the screen."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return polygon((centre + offsets @ [[cos, sin], [-sin, cos]]).tolist(), size)
