"""Masks for a series of any length, a few frames at a time, from a network or from its exported graph."""

from collections.abc import Iterator, Sequence

import numpy as np

from chordae.recordings.regions import connected_parts
from chordae.tasks.masks.annotations import label_map
from chordae.tasks.masks.params import Masks
from chordae_pipelines.echo_seg.params import SegParams
from chordae_pipelines.echo_seg.series import Series

FRAMES_AT_ONCE = 32
_SPECK = 0.1  # of the area of a structure's largest part


def chunks_of(series: Series, reach: int) -> Iterator[tuple[np.ndarray, slice]]:
    """A chunk's pixels, and which of its frames to keep.

    A chunk takes in every frame that can reach it, so the result is that of the whole video at once.
    """
    for start in range(0, len(series), FRAMES_AT_ONCE):
        frames = range(max(start - reach, 0), min(start + FRAMES_AT_ONCE + reach, len(series)))
        yield series.pixels(frames), slice(start - frames.start, start - frames.start + FRAMES_AT_ONCE)


def labelled(masks: np.ndarray, params: SegParams, structures: Masks) -> np.ndarray:
    """A label map is uint8: 0 for the background, and then the structures in turn."""
    return tidied(masks, params.solid_among(structures)) if params.largest_part else label_map(masks)


def tidied(masks: np.ndarray, solid: Sequence[bool]) -> np.ndarray:
    """A label map without specks. A hole is filled only in a solid structure, and never over another."""
    kept = np.stack([_large_parts(mask, whole) for mask, whole in zip(masks, solid, strict=True)])
    labels = label_map(kept)
    for at in np.flatnonzero(solid):
        labels[_with_holes_filled(kept[at]) & (labels == 0)] = at + 1
    return labels


def _large_parts(mask: np.ndarray, is_solid: bool) -> np.ndarray:
    """A wall can be in pieces, as where a shadow or the sector's edge cuts it."""
    parts = connected_parts(mask)[0]
    areas = np.bincount(parts[mask], minlength=1)
    return mask & (parts == areas.argmax() if is_solid else areas[parts] >= _SPECK * areas.max())


def _with_holes_filled(mask: np.ndarray) -> np.ndarray:
    around = connected_parts(np.pad(~mask, 1, constant_values=True))[0]
    return (around != around[0, 0])[1:-1, 1:-1]
