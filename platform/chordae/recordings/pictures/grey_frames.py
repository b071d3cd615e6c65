"""Frames that are stored as plain numbers, in grey or RGB, as in NIfTI, MetaImage and NRRD."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from chordae.recordings.pictures.bit_depth import as_rgb, depth_in_use, eight_bit
from chordae.recordings.recording import Affine, RecordingFacts, UnreadableRecordingError

_NOT_LEVELS = "values that are not grey levels, 0 to 255, or of 16 bits"


def stated_spacing(down: float, across: float) -> tuple[float, float] | None:
    """ITK writes a spacing of 1 where it knows none, and no ultrasound image has pixels of just 1 mm."""
    usable = 0 < down < np.inf and 0 < across < np.inf and not down == across == 1
    return (down, across) if usable else None


def stated_affine(matrix: np.ndarray) -> Affine | None:
    """Some writers leave zeros."""
    usable = np.isfinite(matrix).all() and np.linalg.matrix_rank(matrix[:3, :3]) == 3
    return tuple(map(tuple, matrix.tolist())) if usable else None


def orientation_of(facts: RecordingFacts) -> str | None:
    """Where columns, rows and frames run: LPS, the default of ITK, is left, posterior and superior."""
    if not facts.affine:
        return None
    from nibabel import aff2axcodes  # slow to import, and videos need none

    return "".join(aff2axcodes(np.array(facts.affine)))


@dataclass(frozen=True)
class GreyFrames:
    facts: RecordingFacts
    values: Callable[[], Iterator[np.ndarray]]  # every frame from the first, each (height, width) or RGB
    bits: int

    @classmethod
    def checked(cls, facts: RecordingFacts, values: Callable[[], Iterator[np.ndarray]]) -> Self:
        peak, unrounded = max((int(_levels(plane).max()), plane.max()) for plane in values())
        if unrounded > 0 == peak:  # a faint picture of floats, which rounding would blacken
            raise UnreadableRecordingError(_NOT_LEVELS)
        return cls(facts, values, depth_in_use(map(_levels, values())) if peak > 255 else 8)

    def frames(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        return (as_rgb(eight_bit(plane, self.bits)) for plane in self.stored_values(indices))

    def stored_values(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        wanted = set(indices)
        for index, plane in zip(range(max(indices, default=-1) + 1), self.values(), strict=False):
            if index in wanted:
                yield _levels(plane).astype(np.uint8 if self.bits == 8 else np.uint16)


def over_black(samples: np.ndarray) -> np.ndarray:
    """(height, width, channels) as grey or RGB. A second or fourth channel is opacity."""
    colours = 3 if samples.shape[-1] >= 3 else 1
    shown = samples[..., :colours]
    if samples.shape[-1] > colours:
        opacity = samples[..., -1:] / (65535 if samples.dtype == np.uint16 else 255)
        shown = (shown * opacity).round().astype(samples.dtype)
    return shown if colours == 3 else shown[..., 0]


def _levels(plane: np.ndarray) -> np.ndarray:
    """Resampling and scaled storage leave floats a little off their whole values."""
    # Only integers go deeper: among floats, a value past 255 is as likely the overshoot of a filter.
    is_float = plane.dtype.kind == "f"
    whole, kind = (plane.round(), np.uint8) if is_float else (plane, np.uint16)
    fits = plane.dtype.kind in "biuf" and whole.min() >= 0 and whole.max() <= np.iinfo(kind).max
    if fits and (not is_float or (whole == plane).all() or np.allclose(plane, whole, rtol=2e-4, atol=0.01)):
        return whole.astype(kind)
    raise UnreadableRecordingError(_NOT_LEVELS)
