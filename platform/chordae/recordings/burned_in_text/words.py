"""Finds words on any ground, tissue included, by the upright strokes of their letters.

An echo is smeared across the beam and short along it. A letter's stem is the opposite: narrow, tall,
sharp and of one brightness. A word is a line of bright strokes with several stems.
"""

import numpy as np
from PIL import Image

from chordae.recordings.burned_in_text.morphology import (
    Components,
    closed,
    dilated,
    eroded,
    opened,
    run_starts,
    spread,
)

CONTRAST = 40  # the least that anything drawn has, in grey levels
_STEMS_IN_A_WORD = 3
_TALLEST_LINE = 10  # in radii
_COLOURED = 60  # levels between the channels


def luma(picture: np.ndarray) -> np.ndarray:
    """Lossy formats keep it sharp, and blur the colour."""
    return np.asarray(Image.fromarray(picture).convert("L"))


def coloured(picture: np.ndarray) -> np.ndarray:
    red, green, blue = np.moveaxis(picture, -1, 0)
    return np.maximum(np.maximum(red, green), blue) - np.minimum(np.minimum(red, green), blue) > _COLOURED


def find_words(picture: np.ndarray, radius: int) -> np.ndarray:
    """Bool (height, width), from uint8 RGB. Strokes are up to twice `radius` wide."""
    grey = luma(picture)
    ink = grey - opened(grey, 0, radius)
    stems = _stems(grey, ink, radius)
    if stems.any():  # colour Doppler has sharp, upright streaks too, beside patches that no letter has
        stems &= ~dilated(opened(coloured(picture), radius, radius), 8 * radius, 8 * radius)
    if not stems.any():
        return stems
    # The other strokes of a word lie in its stems' rows, about as bright and on much the same ground.
    ground = opened(grey, radius, radius)
    level, contrast, floor = (dilated(each * stems, radius, 12 * radius) for each in (grey, ink, ground))
    alike = (level > 0) & (grey >= level - contrast // 2) & (ground // 2 <= floor + contrast // 16)
    letters = stems | alike & (grey - ground >= contrast // 2)
    lines = Components(closed(letters, 0, 2 * radius))
    rows, columns = np.nonzero(run_starts(stems))
    crossed, count = np.unique([lines.labels[rows, columns] - 1, rows], axis=1, return_counts=True)
    is_word = np.isin(np.arange(len(lines.area)), crossed[0, count >= _STEMS_IN_A_WORD])
    is_word &= lines.height <= np.minimum(lines.width, _TALLEST_LINE * radius)
    # Filled, since holes in the shape of letters could be read.
    return dilated(closed(lines.pixels(is_word), radius, radius), 1, 1)


def _stems(grey: np.ndarray, ink: np.ndarray, radius: int) -> np.ndarray:
    half = max(2, radius // 3)  # of the shortest stem's height
    rise = grey - eroded(grey, 0, half)
    sharp = (np.minimum(rise, ink) >= CONTRAST) & (rise > dilated(ink, radius, radius) // 2)
    middles = eroded(sharp, half, 0) & (spread(grey, half, 0) <= ink // 4)
    middles[:half] = middles[-half:] = False  # where the filter sees only a part of that height
    return dilated(middles, half, 0)
