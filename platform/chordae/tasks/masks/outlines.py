"""A mask given as a polygon: `x y x y ...` in pixels, where a pixel's centre has whole coordinates."""

import numpy as np

MOST_OFF_PICTURE = 0.1  # of its area: a structure that the edge cuts may be drawn a little past it
_GRID = 256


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
    points = parse_outline(text)
    if (share := _share_off_picture(points, shape)) > MOST_OFF_PICTURE:
        raise ValueError(
            f"the outline lies off the picture, with {share:.0%} of its area outside {shape[1]} x {shape[0]} "
            "pixels: if it was drawn on a copy of another size, scale its points"
        )
    return filled(points, shape)


def _share_off_picture(points: np.ndarray, shape: tuple[int, int]) -> float:
    """Counted on a grid over its box, so that an outline's size costs nothing and it may cross itself."""
    corner, step = points.min(axis=0), np.ptp(points, axis=0) / (_GRID - 1)
    far_edges = np.array(shape[::-1]) - 0.5
    if not step.all() or ((points >= -0.5) & (points <= far_edges)).all():
        return 0.0
    inside = corner + step * np.argwhere(filled((points - corner) / step, (_GRID, _GRID)).T)
    return float(((inside < -0.5) | (inside > far_edges)).any(axis=1).mean()) if len(inside) else 0.0


def filled(points: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """The pixels whose centres lie inside. Pillow would add those that the edge only touches."""
    (x0, y0), (x1, y1), rows = points.T, np.roll(points, -1, axis=0).T, np.arange(shape[0])[:, None]
    row, edge = np.nonzero((y0 <= rows) != (y1 <= rows))
    crossing = x0[edge] + (row - y0[edge]) * (x1 - x0)[edge] / (y1 - y0)[edge]
    crossings = np.zeros((shape[0], shape[1] + 1), int)
    np.add.at(crossings, (row, np.ceil(crossing).clip(0, shape[1]).astype(int)), 1)
    return crossings.cumsum(axis=1)[:, :-1] % 2 == 1
