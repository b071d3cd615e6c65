"""A logit for each pixel, with cross-entropy and Dice. Logits and masks are (..., rows, columns)."""

from torch import Tensor
from torch.nn import functional as F

from chordae.tasks.loss import Loss


class MasksLoss(Loss):
    """In training, a case's one score is the Dice of its thresholded masks."""

    def scores(self, logits: Tensor) -> Tensor:
        return logits.sigmoid()

    def loss(self, logits: Tensor, truth: Tensor, positive_weight: Tensor | None = None) -> Tensor:
        return cross_entropy(logits, truth)

    def stopping_error(self, scores: Tensor, loss: Tensor) -> Tensor:
        return 1 - scores[:, 0]


def cross_entropy(logits: Tensor, masks: Tensor) -> Tensor:
    return F.binary_cross_entropy_with_logits(logits, masks, reduction="none").mean(dim=(-2, -1))


def dice(a: Tensor, b: Tensor) -> Tensor:
    return 2 * (a * b).sum(dim=(-2, -1)) / (a.sum(dim=(-2, -1)) + b.sum(dim=(-2, -1)) + 1e-6)
