"""The losses of all of a network's targets, whose logits and outputs lie side by side."""

from collections.abc import Sequence
from itertools import groupby

import torch
from torch import Tensor

from chordae.tasks.loss import Loss
from chordae.tasks.scores import Scores


class JointLoss:
    """Logits are (..., width). Scores, truth and weights are (..., outputs)."""

    def __init__(self, losses: Sequence[Loss]) -> None:
        # Neighbours that are alike run as one tensor, so that twelve findings cost no more calls than one.
        alike = groupby(losses, lambda each: (each.target.kind, each.target.classes, each.constants))
        self._groups = [list(group) for _, group in alike]
        self._widths = [sum(each.width for each in group) for group in self._groups]
        self._outputs = [sum(len(Scores.of(each.target).outputs) for each in group) for group in self._groups]
        self.width, self.outputs = sum(self._widths), sum(self._outputs)

    def scores(self, logits: Tensor) -> Tensor:
        """In double precision: in single, a probability near 1 would no longer tell its logit."""
        parts = zip(self._groups, self._split(logits.double(), self._widths), strict=True)
        return torch.cat([group[0].scores(part).flatten(-2) for group, part in parts], dim=-1)

    def __call__(self, logits: Tensor, truth: Tensor, positive_weight: Tensor | None = None) -> Tensor:
        """(...): the mean over the targets. One that is unknown adds nothing."""
        truths = self._split(truth.to(logits.dtype), self._outputs)
        weights = (
            [None] * len(truths) if positive_weight is None else self._split(positive_weight, self._outputs)
        )
        parts = zip(self._groups, self._split(logits, self._widths), truths, weights, strict=True)
        losses = [group[0].loss(part, known, weight) for group, part, known, weight in parts]
        return torch.cat(losses, dim=-1).mean(dim=-1)

    def stopping_error(self, scores: Tensor, loss: Tensor) -> Tensor:
        """That of the first target's task, as the goal of a search is."""
        return self._groups[0][0].stopping_error(scores, loss) if self._groups else loss

    def _split(self, tensor: Tensor, sizes: list[int]) -> list[Tensor]:
        """For each group, (..., targets, size)."""
        parts = zip(self._groups, tensor.split(sizes, dim=-1), strict=True)
        return [part.unflatten(-1, (len(group), -1)) for group, part in parts]
