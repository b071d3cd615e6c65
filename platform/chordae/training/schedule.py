"""The learning rate, as a function of progress alone, so that a resumed run follows the same course."""

import math

from chordae.model.recipe import Training


def learning_rate(settings: Training, epochs_done: float, step: float, plateaus: int = 0) -> float:
    """The rate for the step of length `step` that starts at `epochs_done`, both in epochs."""
    if epochs_done < settings.warmup_epochs:
        return settings.learning_rate * (epochs_done + step) / settings.warmup_epochs
    if settings.schedule == "cosine":
        elapsed = (epochs_done - settings.warmup_epochs) / (settings.epochs - settings.warmup_epochs)
        return settings.learning_rate * (1 + math.cos(math.pi * elapsed)) / 2
    return settings.learning_rate * (
        settings.plateau_factor**plateaus if settings.schedule == "plateau" else 1
    )
