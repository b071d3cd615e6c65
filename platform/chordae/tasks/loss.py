"""The `loss` part of a task: how wide a network's head is, and how its logits are scored and trained."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from chordae.tasks.task import TaskPart


@dataclass(frozen=True)
class Loss(TaskPart, ABC):
    """Logits are (..., width). Scores and truth are (..., outputs), and the truth is NaN where unknown."""

    field = "loss"
    constants: Sequence[float] = ()  # what `fit` gave

    @property
    def width(self) -> int:
        return 1

    @abstractmethod
    def scores(self, logits: Tensor) -> Tensor: ...

    @abstractmethod
    def loss(self, logits: Tensor, truth: Tensor, positive_weight: Tensor | None = None) -> Tensor:
        """(...), and 0 where the truth is unknown. `positive_weight` weighs each output's positive cases."""

    def balancing(self, means: Tensor) -> Tensor:
        """The `positive_weight` under which classes weigh alike, from the truth's means (..., outputs)."""
        return means.new_ones(means.shape)

    def prevalence(self, means: Tensor) -> float | None:
        """From the same means (outputs,), if the label has one that another site's can replace."""
        return None

    def fit(self, truth: np.ndarray) -> list[float]:
        """Constants to take from the development labels and save with the model, such as their scale."""
        return []

    def on_same_scale(self, constants: Sequence[float]) -> bool:
        """Whether a head that learnt this target under other constants is worth keeping."""
        return True

    def untrainable(self, truth: np.ndarray) -> str | None:
        """Why no model can learn from these labels, if so. It follows "the model would train"."""
        return None

    def stopping_error(self, scores: Tensor, loss: Tensor) -> Tensor:
        """(cases,): early stopping keeps the epoch with the lowest mean."""
        return loss
