"""The running median that finds an ECG's baseline. Every way to it gives the same numbers."""

from itertools import count

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

_BEFORE_THE_KERNEL = 8  # calls. Starting numba takes as long as a hundred of them
_calls = count()


def running_median(rows: np.ndarray, window: int) -> np.ndarray:
    """`scipy.signal.medfilt` of each finite row: an odd window, and zeros beyond the ends."""
    if next(_calls) < _BEFORE_THE_KERNEL:
        return by_sorting(rows, window)
    try:
        from chordae_pipelines.ecg_shd.median_kernel import by_sorted_window
    except ModuleNotFoundError:  # an exported model has no numba
        from scipy.ndimage import median_filter

        return np.stack([median_filter(row, window, mode="constant") for row in rows])
    return by_sorted_window(rows, window)


def by_sorting(rows: np.ndarray, window: int) -> np.ndarray:
    padded = np.pad(rows, ((0, 0), (window // 2, window // 2)))
    return np.stack([np.sort(sliding_window_view(row, window))[:, window // 2].copy() for row in padded])
