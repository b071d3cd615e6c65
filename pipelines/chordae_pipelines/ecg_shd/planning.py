"""How `init` suits the `small` preset to a cohort and a time."""

import math
from collections.abc import Iterator

from chordae.model.planning import CohortSize, Cost, Rules, Settings, epochs_from
from chordae_pipelines.ecg_shd.params import EcgParams, Preparation
from chordae_pipelines.ecg_shd.preparation import SECONDS

_MOST_EPOCHS, _ENOUGH_EPOCHS = 60, 20
_FEWEST_ECGS_SEEN = 12_000  # by one member: a tiny cohort needs more epochs for enough steps
_LARGE_COHORT = 5000  # training ECGs, which can feed a wider network


def candidates(cohort: CohortSize) -> Iterator[Settings]:
    """Time goes to one model's epochs first, then to an ensemble, and then to width."""
    is_large = cohort.training >= _LARGE_COHORT
    most = _MOST_EPOCHS / 2 if is_large else max(_MOST_EPOCHS, _FEWEST_ECGS_SEEN / cohort.training)
    ladder = [(64, 5, _ENOUGH_EPOCHS)] * is_large + [
        (32, 5, _ENOUGH_EPOCHS),
        (32, 3, _ENOUGH_EPOCHS),
        (32, 1, 1),
    ]
    for width, members, fewest in ladder:
        for epochs in epochs_from(min(most, 150), fewest):
            yield {
                "model.width": width,
                "train.fold_models": members,
                "train.epochs": epochs,
                "train.warmup_epochs": min(math.ceil(epochs / 20), epochs - 1),
                "train.batch_size": 64 if is_large else 32 if cohort.training >= 300 else 16,
            }


def cost(model: EcgParams, preparation: Preparation, cohort: CohortSize) -> Cost:
    """Scaled from timed steps on a whole ECG, with one block in each stage."""
    usual_width, seconds, weights = (
        (32, 0.0042, 150_000) if model.architecture == "compact" else (16, 0.005, 245_000)
    )
    width, depth = model.width / usual_width, sum(model.blocks) / 4
    share = (model.crop_seconds or SECONDS) / SECONDS
    train, views = seconds * share * width**1.5 * depth, math.ceil(1 / share)
    memory = 3e6 * share * width * depth
    return Cost(0.012, train, views * train / 3, round(weights * width**2 * depth), memory, views=views)


RULES = Rules(candidates, cost)
