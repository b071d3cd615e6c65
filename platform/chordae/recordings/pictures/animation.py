"""Animated PNG and WebP. Their writers merge equal frames into one that is shown for longer."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from chordae.recordings.pictures.pillow_image import Still, as_still, failures_as_damage
from chordae.recordings.pictures.video_timing import ticks_held
from chordae.recordings.recording import RecordingFacts, check_limits


@dataclass(frozen=True)
class Animation:
    facts: RecordingFacts
    opened: Callable[[], Any]  # Pillow's image, at its first frame
    stored_at: np.ndarray  # for each frame that is shown

    def frames(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        return (still.pixels for still in self._stills(indices))

    def stored_values(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        return (still.values for still in self._stills(indices))

    def _stills(self, indices: Sequence[int]) -> Iterator[Still]:
        with failures_as_damage():
            image = self.opened()
            for index, count in Counter(self.stored_at[list(indices)].tolist()).items():
                image.seek(index)
                yield from [as_still(image)] * count


def animation_of(opened: Callable[[], Any]) -> Animation:
    image, seconds = opened(), []
    check_limits(image.n_frames, image.height, image.width)
    # A PNG may start with a picture for programs that cannot animate, which is no frame.
    stored = range(bool(image.info.get("default_image")), image.n_frames)
    for index in stored:
        image.seek(index)
        image.load()
        seconds.append(image.info["duration"] / 1000)
    *starts, end = np.cumsum([0, *seconds])
    held, rate = ticks_held(np.array(starts), end)
    check_limits(count := int(held.sum()), image.height, image.width)
    facts = replace(as_still(image).facts, frames=count, frame_rate=rate, repeats=count - len(held))
    return Animation(facts, opened, np.repeat(stored, held))
