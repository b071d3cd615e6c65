"""The warning that a model was kept from an epoch far past its best."""

from collections.abc import Iterator, Mapping, Sequence
from operator import itemgetter

from chordae.evaluation.names import MAIN
from chordae.report import formatting as text

# Held-out figures wander from epoch to epoch, so the best must be both much earlier and much better.
FEWEST_EPOCHS, SHARE_OF_RUN = 3, 0.25
LEAST_CHANGE, LOSS_RATIO = 0.05, 1.25

LOSS = "held_out_loss"


def overfitting_warnings(
    variant: str, curves: Sequence[Mapping[str, float]], goals: Mapping[str, str]
) -> Iterator[str]:
    """For a training that keeps its last epoch. `goals` has the title of each figure that should be high."""
    kept = curves[-1]
    if LOSS not in kept:  # fitted without gradients, so in no epochs
        return
    # Of equally good epochs, the latest.
    highest = {goal: max(reversed(curves), key=itemgetter(goal)) for goal in goals}
    lowest = min(reversed(curves), key=itemgetter(LOSS))
    declines = (
        *(
            (best, goal, f"development {goals[goal]}", best[goal] - kept[goal] >= LEAST_CHANGE)
            for goal, best in highest.items()
        ),
        (
            lowest,
            LOSS,
            "held-out loss",
            kept[LOSS] >= max(lowest[LOSS] + LEAST_CHANGE, LOSS_RATIO * lowest[LOSS]),
        ),
    )
    far = max(FEWEST_EPOCHS, SHARE_OF_RUN * kept["epoch"])
    evidence = [
        f"its {title} is {text.number(kept[figure])}, against {text.number(best[figure])} "
        f"at epoch {best['epoch']:g}"
        for best, figure, title, declined in declines
        if declined and kept["epoch"] - best["epoch"] >= far
    ]
    if evidence:
        model = "The model" if variant == MAIN else f"The variant {variant}"
        yield (
            f"{model} was kept from epoch {kept['epoch']:g}, far past its best: {'; '.join(evidence)}. "
            "Lower train.epochs, or set train.patience."
        )
