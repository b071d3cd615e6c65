"""Finds the flat panels that a scanner draws at the edges of its screen."""

import numpy as np

from chordae.recordings.burned_in_text.morphology import Components, closed, opened, spread
from chordae.recordings.regions import connected_parts

_MOST_COLOURS = 4
# In grey levels: of a flat run, of a panel under compression, and of the least step at a banner's edge.
_FLAT, _NOISE, _STEP = 2, 4, 10


def without_panels(grey: np.ndarray, steady: np.ndarray, radius: int) -> tuple[np.ndarray, np.ndarray]:
    """The picture with its panels black and their text bright, and a mask of its banners and side bars."""
    run = max(grey.shape[1] // 16, 6)
    seeds = (spread(grey, 1, run) <= _FLAT) & (grey > 2 * _NOISE) & steady
    seeds[2 * radius : -2 * radius, 2 * radius + run : -2 * radius - run] = False
    cleared, banners = grey.copy(), np.zeros_like(seeds)
    for _ in range(_MOST_COLOURS):
        if np.count_nonzero(seeds) < radius * run:
            break
        level = np.bincount(grey[seeds]).argmax().astype(np.uint8)
        distance = np.maximum(grey, level) - np.minimum(grey, level)
        parts = Components(opened(distance <= _NOISE, 1, 1))
        # Smooth tissue passes through a grey. A panel stays at it.
        is_panel = (parts.count(seeds) > 0) & (parts.count(distance <= 1) > 0.55 * parts.area)
        with_text = closed(parts.pixels(is_panel), 4 * radius, 4 * radius)
        np.copyto(cleared, distance * (distance > _NOISE), where=with_text)
        for part in np.flatnonzero(is_panel & (level > 2 * _STEP)):
            # Text may cut a banner into several parts.
            for columns in (slice(0, grey.shape[1]), slice(parts.left[part], parts.right[part])):
                if rows := _banner(distance <= _STEP, (parts.top[part], parts.bottom[part]), columns):
                    banners[rows, columns] = True
                    break
        seeds &= distance > _NOISE
    return cleared, banners


def _banner(alike: np.ndarray, near: tuple[int, int], columns: slice) -> slice | None:
    """The rows of a narrow strip that ends all at once. An even field of noise fades instead."""
    shares = alike[:, columns].mean(axis=1)
    (strips,), _ = connected_parts(shares[None] > 0.3)
    filled = np.flatnonzero(np.isin(strips, strips[slice(*near)]) & (strips > 0))
    if not len(filled):
        return None
    rows = slice(filled[0], filled[-1] + 1)
    narrow, long = sorted(np.divide(alike[rows, columns].shape, alike.shape))
    ends_at_once = min(shares[filled[:3]].max(), shares[filled[-3:]].max()) > 0.6
    beside = alike[rows, max(columns.start - 2, 0) : columns.stop + 2].sum() - alike[rows, columns].sum()
    return rows if narrow < 1 / 4 and long > 1 / 2 and ends_at_once and beside <= len(filled) else None
