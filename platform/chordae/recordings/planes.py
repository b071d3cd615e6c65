"""Grey frames that lie one after another in a stream, as in NIfTI and MetaImage. One is held at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from nibabel import aff2axcodes

from chordae.recordings.recording import Affine, RecordingFacts, UnreadableRecordingError


def stated_spacing(down: float, across: float) -> tuple[float, float] | None:
    """ITK writes a spacing of 1 where it knows none, and no ultrasound image has pixels of just 1 mm."""
    return None if down == across == 1 else (down, across)


def stated_affine(matrix: np.ndarray) -> Affine | None:
    """Some writers leave zeros."""
    usable = np.isfinite(matrix).all() and np.linalg.matrix_rank(matrix[:3, :3]) == 3
    return tuple(map(tuple, matrix.tolist())) if usable else None


def orientation_of(facts: RecordingFacts) -> str | None:
    """Where columns, rows and frames run: LPS, the default of ITK, is left, posterior and superior."""
    return "".join(aff2axcodes(np.array(facts.affine))) if facts.affine else None


@dataclass(frozen=True)
class Planes:
    facts: RecordingFacts
    values: Callable[[], Iterator[np.ndarray]]  # every frame from the first, each (height, width)

    @classmethod
    def checked(cls, facts: RecordingFacts, values: Callable[[], Iterator[np.ndarray]]) -> "Planes":
        for plane in values():
            if not np.array_equal(np.nan_to_num(plane).clip(0, 255).astype(np.uint8), plane):
                raise UnreadableRecordingError("values that are not grey levels, 0 to 255")
        return cls(facts, values)

    def frames(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        wanted = set(indices)
        for index, plane in zip(range(max(indices, default=-1) + 1), self.values(), strict=False):
            if index in wanted:
                yield plane.astype(np.uint8)[..., None].repeat(3, axis=-1)
