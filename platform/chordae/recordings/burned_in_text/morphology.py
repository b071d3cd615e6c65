"""Morphology by rectangles, and connected parts. On bytes, these filters are far faster than SciPy's."""

import numpy as np
from PIL import Image, ImageFilter

from chordae.recordings.regions import connected_parts


class Components:
    """The connected parts of a mask. Each attribute and count has one value a part."""

    def __init__(self, mask: np.ndarray, joined: np.ndarray | None = None) -> None:
        """`joined` is the mask with bridges between the pixels that should count as one part."""
        self.labels, boxes = connected_parts(mask if joined is None else joined, diagonal=True)
        self.top, self.bottom, self.left, self.right = boxes
        self.height, self.width = self.bottom - self.top, self.right - self.left
        self._mask = mask
        self.area = self.count(mask)

    def count(self, pixels: np.ndarray) -> np.ndarray:
        return np.bincount(self.labels[pixels & self._mask], minlength=len(self.top) + 1)[1:]

    def pixels(self, chosen: np.ndarray) -> np.ndarray:
        if not chosen.any():
            return np.zeros_like(self._mask)
        return np.append(False, chosen).take(self.labels) & self._mask


def dilated(image: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """The maximum within this many rows and columns of each pixel."""
    return _filtered(np.maximum, _filtered(np.maximum, image, rows).T, columns).T


def eroded(image: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """The minimum within this many rows and columns of each pixel."""
    return _filtered(np.minimum, _filtered(np.minimum, image, rows).T, columns).T


def opened(image: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """Without the bright details that such a window does not fit in."""
    return dilated(eroded(image, rows, columns), rows, columns)


def closed(image: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """Without the dark details that such a window does not fit in."""
    return eroded(dilated(image, rows, columns), rows, columns)


def spread(image: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """The maximum less the minimum."""
    return dilated(image, rows, columns) - eroded(image, rows, columns)


def density(mask: np.ndarray, radius: int) -> np.ndarray:
    """The share that is set within this radius of each pixel, in 255ths."""
    return np.asarray(Image.fromarray(mask * np.uint8(255)).filter(ImageFilter.BoxBlur(radius)))


def run_starts(mask: np.ndarray) -> np.ndarray:
    """The first pixel of each run along a row."""
    return mask & ~np.pad(mask, ((0, 0), (1, 0)))[:, :-1]


def _filtered(extreme: np.ufunc, image: np.ndarray, radius: int) -> np.ndarray:
    """Along the first axis. Each pass more than doubles the radius."""
    done = 0
    while done < radius:
        step = min(done + 1, radius - done)
        before, image = image, image.copy("K")
        extreme(image[step:], before[:-step], out=image[step:])
        extreme(image[:-step], before[step:], out=image[:-step])
        done += step
    return image
