"""A black and white mask that was saved as JPEG, which blurs its edge and speckles its levels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from chordae.recordings.burned_in_text.morphology import eroded
from chordae.recordings.recording import Recording, RecordingFacts

_HALF = 127
_NOISE = 24  # compression leaves no patch that is further than this from its level
_PATCH = 2  # pixels on each side of its centre


@dataclass(frozen=True)
class TwoLevels:
    jpeg: Recording

    @property
    def facts(self) -> RecordingFacts:
        return self.jpeg.facts

    def frames(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        return self.jpeg.frames(indices)

    def stored_values(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        """Bool (height, width) where it is plainly black and white, and otherwise as it is."""
        for pixels in self.jpeg.stored_values(indices):
            grey = pixels.mean(axis=-1)
            between = (grey > _NOISE) & (grey < 255 - _NOISE)
            is_plain = grey.max() >= 255 - _NOISE and not eroded(np.pad(between, 1), _PATCH, _PATCH).any()
            yield grey > _HALF if is_plain and np.ptp(pixels, axis=-1).max() <= _NOISE else pixels
