"""How `init` suits the `small` preset to a cohort and a time."""

from collections.abc import Iterator

from chordae.model.planning import CohortSize, Cost, Rules, Settings, epochs_from
from chordae_pipelines.ecg_shd.params import EcgParams, Preparation

_MOST_EPOCHS, _ENOUGH_EPOCHS = 40, 20
_MOST_ECGS_SEEN = 1_000_000  # by one member, which is all that so small a network can use


def candidates(cohort: CohortSize) -> Iterator[Settings]:
    """Time goes to one model's epochs first, and then to an ensemble."""
    most = min(_MOST_EPOCHS, _MOST_ECGS_SEEN / cohort.training)
    for members, fewest in ((5, _ENOUGH_EPOCHS), (3, _ENOUGH_EPOCHS), (1, 1)):
        for epochs in epochs_from(most, min(fewest, max(1, int(most)))):
            yield {
                "train.fold_models": members,
                "train.epochs": epochs,
                "train.warmup_epochs": min(1, epochs - 1),
                "train.batch_size": 16 if cohort.training < 5000 else 64,
            }


def cost(model: EcgParams, preparation: Preparation, cohort: CohortSize) -> Cost:
    """Scaled from the timed step of a network with a width of 16 and four blocks."""
    width, depth = model.width / 16, sum(model.blocks) / 4
    train = 0.005 * width**1.5 * depth
    return Cost(0.012, train, train / 3, round(245_000 * width**2 * depth), 3e6 * width * depth)


RULES = Rules(candidates, cost)
