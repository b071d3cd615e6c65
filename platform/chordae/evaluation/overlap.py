"""Dice and surface distances of one frame, as MedPy defines them."""

import math

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

Spacing = tuple[float, float]  # between rows, then columns


def dice(a: np.ndarray, b: np.ndarray) -> float:
    return 2 * int(np.count_nonzero(a & b)) / max(int(np.count_nonzero(a) + np.count_nonzero(b)), 1)


def border(mask: np.ndarray) -> np.ndarray:
    """The pixels that have background, or the picture's edge, on one of their four sides."""
    return mask & ~ndimage.binary_erosion(mask)


def frame_metrics(predicted: np.ndarray, truth: np.ndarray, spacing: Spacing | None) -> dict[str, float]:
    """An empty prediction gets the picture's diagonal, which no other prediction's distances can exceed."""
    failed = not predicted.any()
    metrics = {"dice": dice(predicted, truth), "failed": int(failed)}
    outlines = [np.argwhere(border(mask)) for mask in (predicted, truth)]
    for unit, scale in {"mm": spacing, "px": (1.0, 1.0)}.items():
        if scale is None:
            hd95 = assd = math.nan
        elif failed:
            hd95 = assd = math.hypot(*np.multiply(truth.shape, scale))
        else:
            a, b = (outline * scale for outline in outlines)
            distances = np.concatenate([KDTree(b).query(a)[0], KDTree(a).query(b)[0]])
            hd95, assd = float(np.percentile(distances, 95)), float(distances.mean())
        metrics |= {f"hd95_{unit}": hd95, f"assd_{unit}": assd}
    return metrics
