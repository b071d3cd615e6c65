"""From a frame to a square: whole, or cropped and resized as a released model's authors did."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from chordae.features.params import Preparation
from chordae.recordings.geometry import Interpolation, pad_and_resize

# (old length, new length): the old pixels (new, taps) that make each new one, and their weights.
Kernel = Callable[[int, int], tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True)
class Framing:
    square: Callable[[np.ndarray, int, Interpolation, float], np.ndarray]  # as `pad_and_resize`
    # From a short video's last square, what fills the rest of its clip. None stretches the video instead.
    filler: Callable[[np.ndarray], np.ndarray] | None = None


def _area(old: int, new: int) -> tuple[np.ndarray, np.ndarray]:
    """OpenCV's INTER_AREA. Pillow's box filter takes each pixel wholly or not at all."""
    edges = (np.arange(new + 1) * old / new)[:, None]
    taps = edges[:-1].astype(int) + np.arange(old // new + 2)
    return taps, (np.minimum(taps + 1, edges[1:]) - np.maximum(taps, edges[:-1])).clip(min=0) * new / old


def _cubic(old: int, new: int) -> tuple[np.ndarray, np.ndarray]:
    """OpenCV's INTER_CUBIC. Pillow's is softer, and smooths speckle away as it shrinks."""
    centres = ((np.arange(new) + 0.5) * old / new - 0.5)[:, None]
    taps = np.floor(centres).astype(int) + np.arange(-1, 3)
    gap = np.abs(taps - centres)
    return taps, np.where(gap < 1, (1.25 * gap - 2.25) * gap**2 + 1, -0.75 * (gap - 1) * (gap - 2) ** 2)


def _resized(frame: np.ndarray, size: int, kernel: Kernel) -> np.ndarray:
    for _ in range(2):
        taps, weights = kernel(len(frame), size)
        rows = frame.take(taps, axis=0, mode="clip")
        frame = np.einsum("ot,otwc->owc", weights.astype(np.float32), rows).swapaxes(0, 1)
    return frame.round().clip(0, 255).astype(np.uint8, order="C")


def _trimmed(frame: np.ndarray, rows: int, columns: int) -> np.ndarray:
    return frame[rows : frame.shape[0] - rows, columns : frame.shape[1] - columns]


def _as_panecho(frame: np.ndarray, size: int, interpolation: Interpolation, aspect: float) -> np.ndarray:
    margin = size // 14  # 224 of 256 pixels are kept
    return _trimmed(_resized(frame, size + 2 * margin, _area), margin, margin)


def _as_echoprime(frame: np.ndarray, size: int, interpolation: Interpolation, aspect: float) -> np.ndarray:
    height, width, _ = frame.shape
    spare = (min(height - width * aspect, height - 2), min(width - height / aspect, width - 2))
    square = _trimmed(frame, *(round(max(each, 0) / 2) for each in spare))
    return _resized(_trimmed(square, square.shape[0] // 10, square.shape[1] // 10), size, _cubic)


def _echoprime_mean(square: np.ndarray) -> np.ndarray:
    return np.full_like(square, (29, 28, 29))


FRAMINGS = {
    "pad": Framing(pad_and_resize),
    "panecho": Framing(_as_panecho, np.copy),
    "echoprime": Framing(_as_echoprime, _echoprime_mean),
}
_DESCRIPTIONS = {
    "pad": "padded to a square",
    "panecho": "squeezed to a square, cut to its central 7/8",
    "echoprime": "cut to 4/5 of their central square",
}


def describe_framing(preparation: Preparation) -> str:
    return f"{_DESCRIPTIONS[preparation.framing]} and resized to {preparation.size} pixels"
