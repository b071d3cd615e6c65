"""The mask of `prepare.revision` 1, which models of 0.1.0 learnt with. It must never change.

It keeps the convex hull of what is textured, thick and, in a cine, moving.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from chordae.recordings.burned_in_text.morphology import dilated, opened, spread
from chordae.recordings.reading import read_frames
from chordae.recordings.recording import Box, Recording, UnreadableRecordingError
from chordae.recordings.regions import connected_parts, convex_hull

_FRAMES_LOOKED_AT = 8
# In grey levels. Black is seldom 0: YBR (0, 127, 127) is RGB (0, 1, 0), and video's black can be 16.
_ABOVE_BLACK, _MOTION = 3, 6
_THICKEST_STROKE = 1 / 40  # of the shorter side; dense text runs together, so this is a line of it
_SMALLEST_SHARE = 0.005  # of the image
# A second part with this share of the first one's evidence is kept too, as on a split screen.
_SECOND_SECTOR = 0.15


def masked_frames(path: Path, recording: Recording, numbers: Sequence[int]) -> Iterator[np.ndarray]:
    sector = _find_sector(read_frames(path, _FRAMES_LOOKED_AT), recording.facts.region)[..., None]
    return (frame * sector for frame in recording.frames(numbers))


def _find_sector(frames: np.ndarray, region: Box | None) -> np.ndarray:
    """Bool (height, width), from uint8 RGB (frames, height, width, 3). It lies within any `region`."""
    grey = np.maximum.reduce([frames[..., channel] for channel in range(3)])
    brightest = grey.max(axis=0)
    moving = brightest - grey.min(axis=0) > _MOTION
    flat = spread(brightest, 1, 1) == 0
    textured = (brightest > np.percentile(brightest, 2) + _ABOVE_BLACK) & ~dilated(flat, 1, 1)
    candidates = textured | moving
    if region:
        candidates[: region.top] = candidates[region.bottom :] = False
        candidates[:, : region.left] = candidates[:, region.right :] = False

    radius = max(1, int(min(brightest.shape) * _THICKEST_STROKE) // 2)
    thick = opened(candidates, radius, radius)
    if thick.mean() < _SMALLEST_SHARE:
        raise UnreadableRecordingError("no scan sector found (see prepare.mask)")
    # Widened for labelling alone, so that a dark line does not cut the sector in two.
    parts, _ = connected_parts(dilated(thick, radius, radius))
    is_cine = (thick & moving).mean() >= _SMALLEST_SHARE
    evidence = np.bincount(parts[thick & moving if is_cine else thick])
    kept = np.flatnonzero(evidence >= _SECOND_SECTOR * evidence.max())
    # A hull takes in the chambers, which are as black as the background.
    return np.logical_or.reduce([convex_hull(thick & (parts == part)) for part in kept])
