"""Samples that are stored as their differences, as in SCP-ECG and in Philips's XLI."""

import numpy as np


def from_differences(stored: np.ndarray, order: int) -> np.ndarray:
    """The first `order` values are samples. Carts compute in 16 bits, so the sums wrap as theirs do."""
    samples = stored.astype(np.int16)
    if order == 2:
        samples[1:2] -= 2 * samples[:1]
    for _ in range(order):
        samples = samples.cumsum(dtype=np.int16)
    return samples
