"""A running median that leaves the interpreter free, so that threads can prepare ECGs side by side."""

import numba
import numpy as np

_LANES = 8  # of a vector instruction


@numba.njit(nogil=True, cache=True, fastmath=True)
def by_sorted_window(rows: np.ndarray, window: int) -> np.ndarray:
    """Each window is kept sorted by one pass without a branch, which compiles to vector instructions.

    The rows take turns, so that no pass waits for what the last one wrote.
    """
    (count, samples), half, width = rows.shape, window // 2, -(-window // _LANES) * _LANES
    medians, padded = np.empty_like(rows), np.zeros((count, window + samples + half), rows.dtype)
    padded[:, window : window + samples] = rows
    ordered = np.full((count, width + 2), np.finfo(rows.dtype).max, rows.dtype)  # between sentinels
    ordered[:, 0], ordered[:, 1 : window + 1] = np.finfo(rows.dtype).min, 0
    following = ordered.copy()
    for step in range(samples + half):
        for row in range(count):
            leaving, entering = padded[row, step], padded[row, step + window]
            for at in range(width):
                below, here, above = ordered[row, at], ordered[row, at + 1], ordered[row, at + 2]
                lower, upper = below if below < leaving else here, here if here < leaving else above
                following[row, at + 1] = max(lower, min(upper, entering))
            if step >= half:
                medians[row, step - half] = following[row, half + 1]
        ordered, following = following, ordered
    return medians
