"""Brings deep pixels to 8 bits. A 16-bit file often holds fewer, and does not say so."""

from collections.abc import Iterable

import numpy as np

USUAL_DEPTHS = (8, 10, 12, 14, 16)


def depth_for(peak: float) -> int:
    return next((bits for bits in USUAL_DEPTHS if peak < 2**bits), USUAL_DEPTHS[-1])


def depth_in_use(frames: Iterable[np.ndarray]) -> int:
    """One for a whole recording: the least that holds its values.

    Eight bits that were widened to 16 are multiples of 256 or 257, however dark the picture is.
    """
    peak, factors = 0, [256, 257]
    for frame in frames:
        peak = max(peak, int(frame.max()))
        factors = [factor for factor in factors if not (frame % np.uint16(factor)).any()]
    return 16 if factors else depth_for(peak)


def eight_bit(values: np.ndarray, bits: int) -> np.ndarray:
    return (values >> bits - 8 if bits >= 8 else values * (255 / (2**bits - 1))).astype(np.uint8)


def as_rgb(pixels: np.ndarray) -> np.ndarray:
    return pixels if pixels.ndim == 3 else np.stack([pixels] * 3, axis=-1)
