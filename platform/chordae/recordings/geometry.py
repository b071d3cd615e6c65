"""Bring frames to one size without cropping or distorting them."""

from typing import Literal

import numpy as np
from PIL import Image

Interpolation = Literal["nearest", "bilinear", "bicubic", "lanczos"]


def pad_and_resize(
    frame: np.ndarray, size: int, interpolation: Interpolation, aspect: float = 1.0
) -> np.ndarray:
    """Uint8 (height, width, 3), centred on a black square and resized to (size, size, 3).

    `aspect` is a pixel's width over its height. The square is one on the screen, so the result's pixels are.
    """
    height, width, _ = frame.shape
    rows, columns = max(height, round(width * aspect)), max(width, round(height / aspect))
    left, top = -((columns - width) // 2), -((rows - height) // 2)
    red, green, blue = np.moveaxis(frame, -1, 0).copy()
    is_grey = np.array_equal(red, green) and np.array_equal(red, blue)  # one channel gives the same, sooner
    picture = Image.fromarray(red if is_grey else frame)
    square = picture.crop((left, top, left + columns, top + rows))  # black beyond the edges
    return np.asarray(square.resize((size, size), Image.Resampling[interpolation.upper()]).convert("RGB"))
