"""Bring frames to one size without cropping or distorting them."""

from typing import Literal

import numpy as np
from PIL import Image

Interpolation = Literal["nearest", "bilinear", "bicubic", "lanczos"]


def pad_and_resize(frame: np.ndarray, size: int, interpolation: Interpolation) -> np.ndarray:
    """Uint8 (height, width, 3), centred on a black square and resized to (size, size, 3)."""
    height, width, _ = frame.shape
    side = max(height, width)
    left, top = -((side - width) // 2), -((side - height) // 2)
    square = Image.fromarray(frame).crop((left, top, left + side, top + side))  # black beyond the edges
    return np.asarray(square.resize((size, size), Image.Resampling[interpolation.upper()]))
