"""A prepared recording in a few named numbers, in which drift is looked for.

Nothing here is fitted. Directions learnt from the training data would make it look tamer than any new data.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

Summarise = Callable[[np.ndarray], dict[str, float]]

_DIRECTIONS = 32
_FRAMES = 8
_BLACK = 8  # grey levels


def summarise_any(array: np.ndarray) -> dict[str, float]:
    """For a representation that brings no summary of its own."""
    if array.dtype == np.uint8 and array.ndim == 4:
        return summarise_clip(array)
    values = np.atleast_1d(array).astype(np.float32)
    low, median, high = np.percentile(values, [5, 50, 95])
    return {
        "mean": values.mean(),
        "spread": values.std(),
        "5th percentile": low,
        "median": median,
        "95th percentile": high,
        "roughness": _mean_step(values, -1),
    }


def summarise_clip(clip: np.ndarray) -> dict[str, float]:
    """`clip` is uint8 (frames, height, width, channels)."""
    pixels = clip[:: -(-len(clip) // _FRAMES)].astype(np.float32)
    grey = pixels.mean(axis=-1)
    thirds = {
        f"brightness, {name} third": part.mean()
        for axis, names in ((1, ("top", "middle", "bottom")), (2, ("left", "central", "right")))
        for name, part in zip(names, np.array_split(grey, 3, axis), strict=True)
    }
    return {
        "brightness": grey.mean(),
        "contrast": grey.std(),
        "black share": (grey < _BLACK).mean(),
        "colour": np.ptp(pixels, axis=-1).mean(),
        "sharpness": _mean_step(grey, 1) + _mean_step(grey, 2),
        "motion": grey.std(axis=0).mean(),
        **thirds,
    }


def summarise_features(features: np.ndarray) -> dict[str, float]:
    """`features` is an encoder's, (instances, width). Their mean is seen along fixed random directions."""
    if features.ndim > 3 and features.shape[-3] == 3:  # the pixels that a fine-tuned encoder takes
        return summarise_clip(255 * np.moveaxis(features.reshape(-1, *features.shape[-3:]), 1, -1))
    if features.ndim > 2:  # or the activations at a cut: tokens, or maps whose channels come first
        features = features.mean(axis=1 if features.ndim == 3 else tuple(range(2, features.ndim)))
    mean = features.mean(axis=0, dtype=float)
    along = (_directions(len(mean)) * mean).sum(axis=1)
    return {
        "length": np.sqrt(np.square(mean).sum()),
        "spread over frames": features.std(axis=0).mean(),
        **{f"direction {number}": value for number, value in enumerate(along, 1)},
    }


@cache
def _directions(width: int) -> np.ndarray:
    # NumPy keeps the stream of RandomState the same in every release, which stored references rely on.
    return np.random.RandomState(0).standard_normal((_DIRECTIONS, width)) / np.sqrt(width)


def _mean_step(values: np.ndarray, axis: int) -> float:
    return np.abs(np.diff(values, axis=axis)).mean() if values.shape[axis] > 1 else 0.0
