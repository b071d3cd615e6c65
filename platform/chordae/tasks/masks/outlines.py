"""A mask given as a polygon: `x y x y ...` in pixels, where a pixel's centre has whole coordinates."""

import numpy as np

from chordae.recordings.masks.shapes import filled_on_picture


def outline_text(points: np.ndarray) -> str:
    return " ".join(f"{value:g}" for value in points.ravel())


def parse_outline(text: str) -> np.ndarray:
    """(points, 2), as x and y."""
    try:
        points = np.array(text.split(), float).reshape(-1, 2)
    except ValueError:
        points = np.empty((0, 2))
    if len(points) < 3 or not np.isfinite(points).all():
        raise ValueError("an outline is three or more points, as numbers with spaces between: x y x y x y")
    return points


def outline_mask(text: str, shape: tuple[int, int]) -> np.ndarray:
    return filled_on_picture(parse_outline(text), shape)
