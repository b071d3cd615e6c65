"""How `init` suits the `small` preset to a cohort and a time."""

from collections.abc import Iterator

from chordae.features.params import Preparation
from chordae.model.planning import CohortSize, Cost, Rules, Settings, epochs_from
from chordae_pipelines.echo_hmil.params import EchoParams

_SIZE = 112
# A frame of that size through the first two stages of a ResNet-18, and the temporal head.
_SCORED, _TRAINED, _TUNED = 0.012, 0.014, 0.036
_ENOUGH_SEEN, _MOST_SEEN = 4000, 10_000  # examinations, by one member of a few hundred patients
_MEMBERS = 4


def candidates(cohort: CohortSize) -> Iterator[Settings]:
    """An ensemble is given up first, then frames and pixels, and only then the epochs that a model needs."""
    most = min(max(_MOST_SEEN / cohort.training, 12), 60)
    enough = min(max(_ENOUGH_SEEN // cohort.training, 4), 25)
    frames, fewer = (8, 4) if cohort.longest > 1 else (2, 2)
    steps = [
        (_MEMBERS, _SIZE, frames, 12, most, enough),
        (2, _SIZE, frames, 6, most, enough),
        (1, _SIZE, frames, 6, most, enough),
        (1, _SIZE, fewer, 6, 2 * enough, enough),
        (1, 80, fewer, 6, 2 * enough, enough),
        (1, 64, fewer, 4, 2 * enough, 1),
    ]
    for members, size, taken, clips, longest, shortest in steps:
        for epochs in epochs_from(longest, shortest):
            yield {
                "prepare.size": size,
                "model.frames": taken,
                "model.clips": clips,
                "train.fold_models": members,
                "train.epochs": epochs,
                "train.warmup_epochs": min(1, epochs - 1),
                "train.batch_size": 4 if cohort.training < 100 else 8 if cohort.training < 5000 else 32,
            }


def cost(model: EchoParams, preparation: Preparation, cohort: CohortSize) -> Cost:
    """Training draws some of an examination's clips, and scoring takes them all."""
    clips = cohort.recordings_each
    if cohort.longest == 1:  # two stills of one view make one clip
        clips = max(clips / 2, 1)
    clip = model.frames * (preparation.size / _SIZE) ** 2
    drawn = clip * min(clips, model.clips)
    return Cost(
        prepare=cohort.decoding,
        train=drawn * (_TUNED if model.tunes else _TRAINED),
        score=clips * clip * _SCORED,
        conclude=clips * clip * _SCORED,
        weights=800_000,
        memory=drawn * (12e6 if model.tunes else 2e6),
    )


RULES = Rules(candidates, cost)
