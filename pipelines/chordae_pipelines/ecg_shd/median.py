"""A running median that leaves the interpreter free, so that threads can prepare ECGs side by side."""

import numba
import numpy as np


@numba.njit(nogil=True, cache=True, fastmath=True)
def running_median(rows: np.ndarray, window: int) -> np.ndarray:
    """`scipy.signal.medfilt` of each finite row: an odd window, and zeros beyond the ends.

    The window is kept sorted by two passes without a branch, which compile to vector instructions.
    """
    medians, half, samples = np.empty_like(rows), window // 2, rows.shape[1]
    padded = np.zeros(samples + window + half, rows.dtype)
    others = np.empty(window + 1, rows.dtype)  # the window less its oldest sample, between two sentinels
    others[0], others[window] = np.finfo(rows.dtype).min, np.finfo(rows.dtype).max
    for row in range(len(rows)):
        padded[window : window + samples] = rows[row]
        ordered = np.zeros(window, rows.dtype)
        for step in range(samples + half):
            leaving, entering = padded[step], padded[step + window]
            for at in range(window - 1):
                here, above = ordered[at], ordered[at + 1]
                others[at + 1] = here if here < leaving else above
            for at in range(window):
                ordered[at] = max(others[at], min(others[at + 1], entering))
            if step >= half:
                medians[row, step - half] = ordered[half]
    return medians
