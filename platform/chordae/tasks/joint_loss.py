"""The losses of all of a network's targets, whose logits and outputs lie side by side."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

import numpy as np
import torch
from torch import Tensor

from chordae.tasks.loss import Loss
from chordae.tasks.scores import Scores


class JointLoss:
    """Logits are (..., width). Scores, truth and weights are (..., outputs)."""

    def __init__(self, losses: Sequence[Loss], weights: Mapping[str, float] | None = None) -> None:
        """`weights` are by target, as `equalising_weight` gives them."""
        # Neighbours that are alike run as one tensor, so that twelve findings cost no more calls than one.
        alike = groupby(losses, lambda each: (each.target.kind, each.target.classes, each.constants))
        self._groups = [list(group) for _, group in alike]
        self._widths = [sum(each.width for each in group) for group in self._groups]
        self._outputs = [sum(len(Scores.of(each.target).outputs) for each in group) for group in self._groups]
        self._weights = [weights[each.target.name] for each in losses] if weights else []
        self.losses, self.width, self.outputs = losses, sum(self._widths), sum(self._outputs)

    def scores(self, logits: Tensor) -> Tensor:
        """In double precision: in single, a probability near 1 would no longer tell its logit."""
        parts = zip(self._groups, self._split(logits.double(), self._widths), strict=True)
        return torch.cat([group[0].scores(part).flatten(-2) for group, part in parts], dim=-1)

    def __call__(self, logits: Tensor, truth: Tensor, positive_weight: Tensor | None = None) -> Tensor:
        """(...): the mean over the targets. One that is unknown adds nothing."""
        losses = self.each(logits, truth, positive_weight)
        return (losses * losses.new_tensor(self._weights) if self._weights else losses).mean(dim=-1)

    def each(self, logits: Tensor, truth: Tensor, positive_weight: Tensor | None = None) -> Tensor:
        """(..., targets): as each would have it alone."""
        truths = self._split(truth.to(logits.dtype), self._outputs)
        weights = (
            [None] * len(truths) if positive_weight is None else self._split(positive_weight, self._outputs)
        )
        parts = zip(self._groups, self._split(logits, self._widths), truths, weights, strict=True)
        return torch.cat([group[0].loss(part, known, weight) for group, part, known, weight in parts], -1)

    def balancing(self, means: Tensor) -> Tensor:
        """The `positive_weight` under which each label's classes weigh alike. `means` are of the truth."""
        parts = zip(self._groups, self._split(means, self._outputs), strict=True)
        return torch.cat([group[0].balancing(part).flatten(-2) for group, part in parts], dim=-1)

    def prevalences(self, means: Tensor) -> dict[str, float]:
        """Of each label that has one. `means` (outputs,) are of the truth."""
        found = ((loss.target.name, loss.prevalence(part)) for loss, part in self._by_target(means))
        return {name: share for name, share in found if share is not None}

    def stopping_error(self, scores: Tensor, loss: Tensor) -> Tensor:
        """The mean over the targets. `loss` is the joint one, so it heeds them all."""
        if len(self._groups) < 2:
            return self._groups[0][0].stopping_error(scores, loss) if self._groups else loss
        errors = [each.stopping_error(part, loss) for each, part in self._by_target(scores)]
        return torch.stack(errors).mean(dim=0)

    def _by_target(self, tensor: Tensor) -> Iterator[tuple[Loss, Tensor]]:
        for group, part in zip(self._groups, self._split(tensor, self._outputs), strict=True):
            yield from zip(group, part.unbind(-2), strict=True)

    def _split(self, tensor: Tensor, sizes: list[int]) -> list[Tensor]:
        """For each group, (..., targets, size)."""
        parts = zip(self._groups, tensor.split(sizes, dim=-1), strict=True)
        return [part.unflatten(-1, (len(group), -1)) for group, part in parts]


def equalising_weight(loss: Loss, truth: np.ndarray) -> float:
    """Under it, a head whose logits are all 0 has a mean loss of 1 on this `truth` (cases, outputs).

    So a label counts as much as any other, whatever its kind, and however seldom it is known.
    """
    untrained = torch.zeros(len(truth), loss.width, dtype=torch.float64)
    return 1 / loss.loss(untrained, torch.tensor(truth, dtype=torch.float64)).mean().item()
