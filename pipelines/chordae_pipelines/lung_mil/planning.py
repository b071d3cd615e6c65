"""How `init` suits the `small` preset to a cohort and a time."""

from collections.abc import Iterator

from chordae.features.params import Preparation
from chordae.model.planning import CohortSize, Cost, Rules, Settings
from chordae_pipelines.lung_mil.params import LungParams

_FEWEST_STEPS, _USUAL_EPOCHS, _FEWEST_EPOCHS = 60, 30, 5
_MOST_CASES_SEEN = 150_000  # by one member, which is more than a head that is nearly linear needs
_WIDTH, _ENCODER_WEIGHTS = 576, 4_000_000  # of the preset's features and encoder


def candidates(cohort: CohortSize) -> Iterator[Settings]:
    """Nearly all the time goes into encoding, so it buys frames. Larger pictures did not help."""
    batch = 32 if cohort.training < 5000 else 128
    epochs = max(_FEWEST_EPOCHS, min(_USUAL_EPOCHS, _MOST_CASES_SEEN // cohort.training))
    if cohort.training <= batch:  # an epoch is one step
        epochs = _FEWEST_STEPS
    for frames in (16, 8, 4, 2, 1):
        yield {"prepare.frames": frames, "train.epochs": epochs, "train.batch_size": batch}


def cost(model: LungParams, preparation: Preparation, cohort: CohortSize) -> Cost:
    """Scaled from the preset's encoder at 128 pixels, and its head."""
    if not model.representation:
        return Cost(0, 0, 0)
    frame = 0.013 * (preparation.size / 128) ** 2
    head = 2e-5 * (1 + cohort.recordings_each)
    prepare = 0.02 + cohort.decoding + frame * cohort.frames(preparation.frames)
    if model.tunes:  # as if every layer learnt
        drawn = cohort.recordings_each * cohort.frames(model.tuned_frames)
        scored = cohort.recordings_each * cohort.frames(preparation.frames)
        return Cost(prepare, 3 * frame * drawn, frame * scored, _ENCODER_WEIGHTS, 16 * _WIDTH * drawn)
    return Cost(prepare, head, head / 2, _WIDTH * model.hidden, 16 * _WIDTH * cohort.recordings_each)


RULES = Rules(candidates, cost)
