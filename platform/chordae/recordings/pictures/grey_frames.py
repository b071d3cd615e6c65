"""Grey frames that lie one after another in a stream, as in NIfTI and MetaImage. One is held at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from nibabel import aff2axcodes

from chordae.recordings.pictures.bit_depth import as_rgb, depth_in_use, eight_bit
from chordae.recordings.recording import Affine, RecordingFacts, UnreadableRecordingError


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
    return "".join(aff2axcodes(np.array(facts.affine))) if facts.affine else None


@dataclass(frozen=True)
class GreyFrames:
    facts: RecordingFacts
    values: Callable[[], Iterator[np.ndarray]]  # every frame from the first, each (height, width)
    bits: int

    @classmethod
    def checked(cls, facts: RecordingFacts, values: Callable[[], Iterator[np.ndarray]]) -> Self:
        deep = False
        for plane in values():
            # Only integers go deeper: among floats, a value past 255 is as likely the overshoot of a filter.
            peak, kind = plane.max(), np.uint8 if plane.dtype.kind == "f" else np.uint16
            if not (plane.min() >= 0 and peak <= np.iinfo(kind).max and (plane.astype(kind) == plane).all()):
                raise UnreadableRecordingError("values that are not grey levels, 0 to 255, or of 16 bits")
            deep |= peak > 255
        return cls(facts, values, depth_in_use(values()) if deep else 8)

    def frames(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        return (as_rgb(eight_bit(plane, self.bits)) for plane in self.stored_values(indices))

    def stored_values(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        wanted = set(indices)
        for index, plane in zip(range(max(indices, default=-1) + 1), self.values(), strict=False):
            if index in wanted:
                yield plane.astype(np.uint8 if self.bits == 8 else np.uint16)
