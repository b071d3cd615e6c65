"""Masks in which each structure has a colour."""

import re

import numpy as np
from PIL import ImageColor

_PLACES = np.array([2**16, 2**8, 1], np.uint32)


def is_grey(pixels: np.ndarray) -> bool:
    return bool((pixels == pixels[..., :1]).all())


def colours_in(pixels: np.ndarray) -> dict[str, int]:
    """Of uint8 RGB: how many pixels have each colour but black, the most common first."""
    codes, counts = np.unique(pixels[pixels.any(axis=-1)] @ _PLACES, return_counts=True)
    return {f"#{codes[at]:06x}": int(counts[at]) for at in np.argsort(-counts, kind="stable")}


def colours_called(word: str) -> list[str]:
    """As `#rrggbb`. The green of CSS is darker than that of most paint programs, and the word means both."""
    word = word.lower()
    if word not in ImageColor.colormap and not re.fullmatch("#([0-9a-f]{3}){1,2}", word):
        return []
    return ["#00ff00"] * (word == "green") + ["#" + bytes(ImageColor.getrgb(word)).hex()]


def pixels_of(colour: str, pixels: np.ndarray) -> np.ndarray:
    return (pixels == ImageColor.getrgb(colour)).all(axis=-1)
