"""A mask given as a polygon: `x y x y ...` in pixels, where a pixel's centre has whole coordinates."""

import numpy as np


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


def filled(points: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """The pixels whose centres lie inside. Pillow would add those that the edge only touches."""
    (x0, y0), (x1, y1), rows = points.T, np.roll(points, -1, axis=0).T, np.arange(shape[0])[:, None]
    row, edge = np.nonzero((y0 <= rows) != (y1 <= rows))
    crossing = x0[edge] + (row - y0[edge]) * (x1 - x0)[edge] / (y1 - y0)[edge]
    crossings = np.zeros((shape[0], shape[1] + 1), int)
    np.add.at(crossings, (row, np.ceil(crossing).clip(0, shape[1]).astype(int)), 1)
    return crossings.cumsum(axis=1)[:, :-1] % 2 == 1
