"""A logit for each class, and cross-entropy."""

from torch import Tensor

from chordae.tasks.binary.loss import BinaryLoss


class ClassesLoss(BinaryLoss):
    """The truth is one-hot, so each of its columns is a binary label."""

    @property
    def width(self) -> int:
        return len(self.target.classes)

    def scores(self, logits: Tensor) -> Tensor:
        return logits.softmax(-1)

    def balancing(self, means: Tensor) -> Tensor:
        return 1 / (means.shape[-1] * means)

    def loss(self, logits: Tensor, truth: Tensor, positive_weight: Tensor | None = None) -> Tensor:
        weighted = truth if positive_weight is None else truth * positive_weight
        return -(weighted.nan_to_num() * logits.log_softmax(-1)).sum(-1)
