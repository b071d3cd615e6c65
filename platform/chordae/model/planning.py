"""What a pipeline tells `chordae init`, so that it can suit its settings to a cohort and a time."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from statistics import fmean, median_low
from typing import Any

from chordae.recordings.recording import RecordingFacts

Settings = dict[str, Any]  # by keys such as "train.epochs"
# Coarse, so that a small change of the cohort seldom changes the choice.
_EPOCHS = (*range(1, 9), 10, 12, 14, 17, 20, 25, 30, 35, 40, 50, 60, 70, 80, 100, 120, 150, 200, 300)
_PIXELS_DECODED = 150e6  # in a second of the reference core


@dataclass(frozen=True)
class CohortSize:
    """All that the rules may know of a cohort. It holds no label and no pixel."""

    examinations: int
    recordings: int
    training: int  # the examinations that one member learns from, with the preset's folds
    cross_validated: bool = False
    # Of a few recordings. There are none for ECGs, or if none could be read.
    headers: tuple[RecordingFacts, ...] = ()
    examinations_each: float = 1  # of a patient. Folds divide patients, and not examinations

    @property
    def recordings_each(self) -> float:
        return self.recordings / self.examinations

    @property
    def side(self) -> int:
        """The longer side of a usual picture, in pixels."""
        return median_low([max(each.height, each.width) for each in self.headers] or [224])

    @property
    def longest(self) -> int:
        """The frames of the longest recording, so 1 for a cohort of stills."""
        return max((each.frames for each in self.headers), default=1)

    def frames(self, most: int) -> float:
        """How many frames a recording gives, on average, if at most so many are taken."""
        return fmean([min(each.frames, most) for each in self.headers] or [1])

    @property
    def decoding(self) -> float:
        """The seconds that it takes to decode a recording, and to remove its text."""
        pixels = fmean([each.frames * each.height * each.width for each in self.headers] or [0])
        return 0.005 + pixels / _PIXELS_DECODED


@dataclass(frozen=True)
class Cost:
    """Of one member of an ensemble. Times are seconds of the reference core, in fp32 and on one thread."""

    prepare: float  # one recording, once: decoding it, and any frozen encoder
    train: float  # one examination in one epoch: its part of a batch, forward and backward
    score: float  # one examination, with any test-time augmentation
    weights: int = 0  # how many it has, which every step updates and every epoch saves
    memory: float = 0  # the bytes that one examination takes in a training step
    views: int = 1  # of test-time augmentation, of which most epochs validate on one
    measure: float = 0  # what the final scoring adds for one examination, such as the rest of its frames
    conclude: float = 0  # each development examination, once, where the method fits something after training


@dataclass(frozen=True)
class Rules:
    # Changes to the `small` preset, from the best to the cheapest. `init` takes the first that fits.
    candidates: Callable[[CohortSize], Iterable[Settings]]
    # (the `model` section, the `prepare` section, the cohort). It must be quick, and build no network.
    cost: Callable[[Any, Any, CohortSize], Cost]


def epochs_from(most: float, fewest: int = 1) -> list[int]:
    """Round numbers of epochs, from `most` down to `fewest`, which is always the last."""
    return [*(each for each in reversed(_EPOCHS) if fewest < each <= most), fewest]
