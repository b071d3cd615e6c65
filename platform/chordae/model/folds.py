"""The development folds that a member does not train on."""

from collections.abc import Sequence

from chordae.model.recipe import Training


def held_out_folds(fold: int, folds: Sequence[int], settings: Training) -> list[int]:
    """The one that it reports and then, for any early stopping, the next."""
    return [fold] if settings.patience is None else [fold, folds[(folds.index(fold) + 1) % len(folds)]]
