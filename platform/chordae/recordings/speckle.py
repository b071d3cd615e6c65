"""The grain of ultrasound, for phantoms."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import gaussian_filter


def speckle(rng: np.random.Generator, shape: Sequence[int], blur: Sequence[float]) -> np.ndarray:
    """The envelope of complex noise, blurred along each axis. Rayleigh distributed, with a mean of 1."""
    envelope = np.hypot(*gaussian_filter(rng.standard_normal((2, *shape), np.float32), (0, *blur)))
    return envelope / envelope.mean()
