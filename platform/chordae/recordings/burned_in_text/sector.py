"""Tells the scan from what a scanner draws around it and over it.

Where anything is drawn beside the tissue, only the tissue's convex hull is kept, so that text too faint to
be recognised goes with the rest. A picture with nothing drawn is kept whole.
"""

from dataclasses import dataclass

import numpy as np

from chordae.recordings.burned_in_text.captions import find_captions
from chordae.recordings.burned_in_text.morphology import dilated
from chordae.recordings.burned_in_text.panels import without_panels
from chordae.recordings.burned_in_text.tissue import (
    ABOVE_BLACK,
    Pixels,
    describe_pixels,
    thick_parts,
    thin_parts,
)
from chordae.recordings.burned_in_text.words import CONTRAST, coloured, find_words, luma
from chordae.recordings.recording import Box
from chordae.recordings.regions import convex_hull

_THICKEST_STROKE = 1 / 40  # of the shorter side


@dataclass(frozen=True)
class Scan:
    kept: np.ndarray  # bool (height, width). None of it, in a page of text
    black: int  # the grey level of the picture's background


def find_scan(frames: np.ndarray, region: Box | None = None) -> Scan:
    """From uint8 RGB (frames, height, width, 3). Nothing outside a `region` is kept."""
    frames = _without_blanks(frames)
    brightest, darkest = frames.max(axis=0), frames.min(axis=0)
    grey, lasting = luma(brightest), luma(darkest)
    radius = max(2, round(min(grey.shape) * _THICKEST_STROKE / 2))
    black = int(np.percentile(grey[::2, ::2], 2, method="lower"))
    level, change = np.maximum(grey, black) - np.uint8(black), grey - lasting

    words = find_words(darkest, radius) | find_captions(lasting, radius)
    if len(frames) > 1:  # a clock, or a name that only some frames show
        words |= find_captions(grey, radius)
    cleared, banners = without_panels(level, change <= ABOVE_BLACK, radius)
    outside = _outside(region, grey.shape)
    pixels = describe_pixels(cleared * ~(banners | outside), change, words, coloured(brightest), radius)
    body, bars = thick_parts(pixels)
    echoes, marks, loose_words = thin_parts(pixels, body, words | banners | bars)
    drawn = marks | outside & (level >= CONTRAST)
    sector = _sector(pixels, body, echoes, drawn) if drawn.any() else np.ones_like(drawn)
    erased = words | banners | outside | dilated(loose_words, 2, 2) & ~body
    return Scan(sector & ~erased, black if black > ABOVE_BLACK else 0)


def _sector(pixels: Pixels, body: np.ndarray, echoes: np.ndarray, drawn: np.ndarray) -> np.ndarray:
    """The whole picture, unless something is drawn beside the tissue."""
    if not body.any() and drawn.sum() > 3 * echoes.sum():  # those lines are the rules of a table
        return body
    radius, sector = pixels.radius, _convex_hull(body | echoes)
    # The opening that finds the body rounds its corners, such as the apex.
    sector |= pixels.lit & dilated(body, 2 * radius, 2 * radius) & ~dilated(drawn, 2 * radius, 2 * radius)
    return sector if (drawn & ~dilated(sector, radius, radius)).any() else np.ones_like(sector)


def _without_blanks(frames: np.ndarray) -> np.ndarray:
    """In a video that starts black or fades in, text would seem to move."""
    means = frames[:, ::8, ::8].mean(axis=(1, 2, 3))
    shown = means >= 0.7 * np.percentile(means, 50, method="lower")
    return frames if shown.all() else frames[shown]


def _outside(region: Box | None, shape: tuple[int, ...]) -> np.ndarray:
    outside = np.full(shape, region is not None)
    if region:
        outside[region.top : region.bottom, region.left : region.right] = False
    return outside


def _convex_hull(mask: np.ndarray) -> np.ndarray:
    """It takes in chambers and effusions, which are as black as the background."""
    return convex_hull(mask) | mask if mask.any(axis=1).sum() > 1 else mask
