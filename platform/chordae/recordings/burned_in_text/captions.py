"""Finds lines of text on a plain ground, by the quiet rows above and below them.

This needs no sharp stroke and no black, so it holds for blurred, tiny and dark text, and on any banner.
"""

from typing import NamedTuple

import numpy as np

from chordae.recordings.burned_in_text.morphology import Components, closed, dilated, spread

_FAINTEST_EDGE = 12  # grey levels
_SHORTEST_LINE = 7  # in radii
_TALLEST_LINE, _MARGIN = 1 / 10, 1 / 8  # of the height. The margins are the header and the footer
_GAP = 0.3  # the least share by which the ink fades between letters


class _Limits(NamedTuple):
    fill: float  # the least share of its box that a line takes up. A slanted echo takes little
    edge: int  # the least mean edge along its rows, in grey levels
    quiet: float  # the most that the quietest row on each side may have, as a share of that
    upright: float  # the least change along rows over that down columns: 1 in text, 0.3 in an A-line


# Air bronchograms in the middle, and tissue that the picture's edge cuts, look much like blurred words.
_LENIENT, _STRICT = _Limits(0.4, 8, 0.35, 0.45), _Limits(0.58, 10, 0.22, 0.7)


def find_captions(grey: np.ndarray, radius: int) -> np.ndarray:
    """Bool (height, width): a box around each line."""
    across = spread(grey, 0, 1)  # along rows alone, so that a banner's border and shading count for nothing
    edges = across > np.maximum(dilated(across, radius, radius) // 3, _FAINTEST_EDGE)
    lines = Components(closed(edges, 0, 2 * radius))
    fits = (lines.height >= 3) & (lines.height <= _TALLEST_LINE * len(grey))
    fits &= lines.width >= np.maximum(1.5 * lines.height, _SHORTEST_LINE * radius)
    in_a_margin = np.minimum(lines.bottom, len(grey) - lines.top) <= _MARGIN * len(grey)
    lenient = in_a_margin & (lines.top > 0) & (lines.bottom < len(grey))
    captions = np.zeros_like(edges)
    for line in np.flatnonzero(fits):
        top, bottom, columns = lines.top[line], lines.bottom[line], slice(lines.left[line], lines.right[line])
        limits, box = _LENIENT if lenient[line] else _STRICT, captions[top:bottom, columns]
        box |= (
            lines.area[line] >= limits.fill * box.size
            and _stands_alone(across[:, columns], top, bottom, limits)
            and _is_lettered(grey[max(top - 1, 0) : bottom + 1, columns].astype(int), limits)
        )
    return dilated(captions, 2, 2)


def _stands_alone(across: np.ndarray, top: int, bottom: int, limits: _Limits) -> bool:
    """One quiet row on each side is enough, since the next line of a block may be close."""
    edge, room = across[top:bottom].mean(), max(3, (bottom - top) // 2)
    beside = across[max(top - room, 0) : top], across[bottom : bottom + room]
    noise = max((rows.mean(axis=1).min() for rows in beside if len(rows)), default=0)
    return bool(edge >= limits.edge and noise < limits.quiet * edge)


def _is_lettered(box: np.ndarray, limits: _Limits) -> bool:
    """Letters have gaps between them, which a thin wall above an effusion has not."""
    down, along = (abs(np.diff(box, axis=axis)).sum() for axis in (0, 1))
    ink = abs(box - np.median(box[[0, -1]])).mean(axis=0, keepdims=True) + 1
    height = len(box)
    bridged = closed(np.pad(ink, ((0, 0), (height, height))), 0, height)[:, height:-height]
    return bool(along > limits.upright * down and np.percentile(1 - ink / bridged, 85) > _GAP)
