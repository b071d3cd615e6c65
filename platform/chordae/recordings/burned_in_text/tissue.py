"""Sorts a picture's parts into tissue and graphics, by their shape.

Tissue is thick, or soft at its edges, or a long line across the beam. Graphics are thin, sharp and steady.
"""

from dataclasses import dataclass

import numpy as np

from chordae.recordings.burned_in_text.morphology import (
    Components,
    closed,
    density,
    dilated,
    eroded,
    opened,
    run_starts,
)
from chordae.recordings.burned_in_text.words import CONTRAST

# In grey levels. Black is seldom 0: YBR (0, 127, 127) is RGB (0, 1, 0), and video's black can be 16.
ABOVE_BLACK, _FAINT_ECHO, _MOTION = 3, 12, 6
_SMALLEST_BODY = 0.01  # of the picture
# The share of a thick part that may be edges. A block of text has more, and lies beside the probe's axis.
_EDGES_BESIDE, _EDGES_ON_THE_AXIS = 0.06, 0.25
_RINGING = 8  # pixels: JPEG and MPEG spread a letter's noise over its block


@dataclass(frozen=True)
class Pixels:
    """What is known of each pixel, as (height, width)."""

    level: np.ndarray  # above black, in the frame where it is brightest
    lit: np.ndarray  # not black, nor the ringing beside something far brighter
    stroke: np.ndarray  # over a quarter as bright as anything near
    bright: np.ndarray  # over half as bright as anything near
    upright_edge: np.ndarray  # bright, and far brighter than its left or right neighbour
    any_edge: np.ndarray
    moving: np.ndarray
    coloured: np.ndarray
    radius: int  # half of the thickest stroke


def describe_pixels(
    level: np.ndarray, change: np.ndarray, words: np.ndarray, colour: np.ndarray, radius: int
) -> Pixels:
    peak = dilated(level, radius, radius)
    bright = (level > peak // 2) & (peak >= CONTRAST)
    lit = (level > ABOVE_BLACK) & (level > peak // 8)
    lit |= density(lit, 2 * radius) > 200  # speckle has black grains, but far fewer than text has
    return Pixels(
        level=level,
        lit=lit & ~words,
        stroke=lit & (level > peak // 4),
        bright=bright,
        upright_edge=bright & (level - eroded(level, 0, 1) > peak // 3),
        any_edge=bright & (level - eroded(level, 1, 1) > peak // 2),
        moving=(change > level // 3) & (change > _MOTION),
        coloured=colour,
        radius=radius,
    )


def thick_parts(pixels: Pixels) -> tuple[np.ndarray, np.ndarray]:
    """What is thicker than a stroke, as two masks: tissue, and bars such as a grey scale or a row of keys."""
    radius, parts = pixels.radius, Components(opened(pixels.lit, pixels.radius, pixels.radius))
    large = parts.area >= _SMALLEST_BODY * pixels.lit.size
    short, long = np.minimum(parts.height, parts.width), np.maximum(parts.height, parts.width)
    sharpness = parts.count(pixels.upright_edge) / parts.area
    is_bar = (parts.area >= 0.8 * short * long) & (long >= np.maximum(4 * short, 10 * radius))
    is_bar &= parts.count(pixels.moving) < 0.3 * parts.area
    is_bar &= parts.count(pixels.level > 2 * _FAINT_ECHO) > parts.area / 2
    if not large.any():
        return parts.pixels(large), parts.pixels(large)
    # The surest tissue: large, broad and soft.
    main = (large * parts.area * short * (1.05 - sharpness) ** 4).argmax()
    # The layers under a linear probe are bars too, one above another.
    is_bar &= (
        np.maximum(abs(parts.left - parts.left[main]), abs(parts.right - parts.right[main])) > 2 * radius
    )
    axis = (parts.left[main] + parts.right[main]) / 2
    on_axis = (parts.left < axis) & (axis < parts.right) & (short >= 4 * radius)
    limit = np.maximum(np.where(on_axis, _EDGES_ON_THE_AXIS, _EDGES_BESIDE), 2 * sharpness[main])
    return parts.pixels((large | on_axis) & ~is_bar & (sharpness <= limit)), parts.pixels(is_bar)


def thin_parts(pixels: Pixels, body: np.ndarray, known: np.ndarray) -> tuple[np.ndarray, ...]:
    """Sorts the rest into three masks: echoes, all that is drawn, and the words among that.

    `known` is what has been found to be drawn. A part that is in doubt is in none.
    """
    radius = pixels.radius
    rest = pixels.lit & ~dilated(body, 1, 1) & ~dilated(known, 1, 1)
    if not (known | rest & pixels.bright).any():  # nothing is drawn, as in most cropped exports
        return rest, known, known
    parts = Components(rest, joined=rest | closed(rest & pixels.bright, 0, radius))
    bright = parts.count(pixels.bright)

    def share(of: np.ndarray) -> np.ndarray:
        return parts.count(of & pixels.bright) / np.maximum(bright, 1)

    def squareness(strokes: np.ndarray) -> np.ndarray:
        """Rows and columns cross letters about as often. Rows seldom cross a line."""
        return parts.count(run_starts(strokes)) / np.maximum(parts.count(run_starts(strokes.T).T), 1)

    upright, attached = share(pixels.upright_edge), parts.count(dilated(body, 2, 2)) > 0
    is_line = (squareness(pixels.stroke) < 0.55) & (upright < 0.4) & (share(pixels.coloured) < 0.5)
    is_line &= _across_the_beam(parts, body, radius)
    is_solid = (bright >= np.maximum(4, 0.15 * parts.area)) & ~is_line
    is_lettered = (squareness(pixels.bright) > 0.65) & (parts.height >= 5)
    is_lettered &= parts.count(run_starts(pixels.bright)) >= 1.5 * parts.height
    is_sharp = is_solid & (is_lettered | (upright > 0.25) | (share(pixels.any_edge) > 0.4))
    is_word = is_solid & is_lettered & (share(pixels.level >= 1.5 * CONTRAST) > 0.5)
    is_word &= ~attached | (parts.width > parts.height)
    is_steady = share(pixels.moving) < 0.5
    is_mark = ~attached & (is_word | is_sharp & is_steady & (upright > 0.25))
    is_word &= is_steady

    drawn = known | parts.pixels(is_word | is_mark)
    ringing = dilated(drawn | parts.pixels(is_sharp & ~attached), _RINGING + radius, _RINGING + radius)
    is_soft = ~is_sharp & (parts.count(pixels.level > _FAINT_ECHO) > radius**2)
    return parts.pixels(is_line) | parts.pixels(is_soft) & ~ringing, drawn, parts.pixels(is_word)


def _across_the_beam(parts: Components, body: np.ndarray, radius: int) -> np.ndarray:
    """Whether each part lies as an A-line does, and as a ruler or a rule under a heading does not."""
    rows, columns = (np.flatnonzero(body.any(axis) | ~body.any()) for axis in (1, 0))
    off_centre = abs(parts.left + parts.right - columns[0] - columns[-1]) / 2
    wide = parts.width >= np.maximum(8 * radius, 2 * parts.height)
    within_the_fan = parts.width <= np.ptp(columns) + 2 * (parts.bottom - rows[0] + 2 * radius)
    # Off the centre, it may belong to one half of a split screen.
    return (
        wide & within_the_fan & ((off_centre <= np.ptp(columns) / 5) | (parts.width >= np.ptp(columns) / 3))
    )
