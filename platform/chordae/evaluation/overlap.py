"""Dice and surface distances of one frame, as MedPy defines them."""

import math
from collections.abc import Callable

import numpy as np

Spacing = tuple[float, float]  # between rows, then columns


def dice(a: np.ndarray, b: np.ndarray) -> float:
    return 2 * int(np.count_nonzero(a & b)) / max(int(np.count_nonzero(a) + np.count_nonzero(b)), 1)


# Every metric of a frame, by name, with its title. One more entry here reaches every table and report.
# An overlap is of the two masks, from 0 to 1. A distance is of the gaps between their outlines, both ways.
OVERLAPS: dict[str, tuple[str, Callable[[np.ndarray, np.ndarray], float]]] = {"dice": ("Dice", dice)}
DISTANCES: dict[str, tuple[str, Callable[[np.ndarray], float]]] = {
    "hd95": ("HD95", lambda gaps: np.percentile(gaps, 95)),
    "assd": ("ASSD", np.mean),
}


def border(mask: np.ndarray) -> np.ndarray:
    """The pixels that have background, or the picture's edge, on one of their four sides."""
    padded = np.pad(mask, 1)
    return mask & ~(padded[:-2, 1:-1] & padded[2:, 1:-1] & padded[1:-1, :-2] & padded[1:-1, 2:])


def frame_metrics(predicted: np.ndarray, truth: np.ndarray, spacing: Spacing | None) -> dict[str, float]:
    """If one mask is empty, the frame has failed. If both are, there is nothing to measure.

    A failure's distances are the picture's diagonal, which no other prediction's can exceed.
    """
    failed, is_blank = predicted.any() != truth.any(), not (predicted.any() or truth.any())
    metrics = {name: math.nan if is_blank else of(predicted, truth) for name, (_, of) in OVERLAPS.items()}
    outlines = [np.argwhere(border(mask)) for mask in (predicted, truth)]
    for unit, scale in {"mm": spacing, "px": (1.0, 1.0)}.items():
        if scale is None or is_blank:
            found = dict.fromkeys(DISTANCES, math.nan)
        elif failed:
            found = dict.fromkeys(DISTANCES, math.hypot(*np.multiply(truth.shape, scale)))
        else:
            a, b = (outline * scale for outline in outlines)
            distances = np.concatenate([_gaps(a, b), _gaps(b, a)])
            found = {name: float(of(distances)) for name, (_, of) in DISTANCES.items()}
        metrics |= {f"{name}_{unit}": value for name, value in found.items()}
    return metrics | {"failed": int(failed)}


def _gaps(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    """From each point to the nearest of the others."""
    try:
        from scipy.spatial import KDTree
    except ImportError:  # in an exported model
        return np.array([np.hypot(*(others - point).T).min() for point in points])
    return KDTree(others).query(points)[0]
