"""A logit for each structure and pixel, against a background whose logit is 0.

A pixel has one structure at most, so this is a softmax. With one structure it is a sigmoid.
Logits and masks are (..., structures, rows, columns).
"""

import torch
from torch import Tensor
from torch.nn import functional as F

from chordae.tasks.loss import Loss


class MasksLoss(Loss):
    """In training, a case's score is the Dice of a structure's masks: NaN if absent, and for a union."""

    def scores(self, logits: Tensor) -> Tensor:
        return logits.sigmoid()

    def loss(self, logits: Tensor, truth: Tensor, positive_weight: Tensor | None = None) -> Tensor:
        return cross_entropy(logits, truth)

    def stopping_error(self, scores: Tensor, loss: Tensor) -> Tensor:
        return 1 - scores.nanmean(dim=1).nan_to_num(1)


def cross_entropy(logits: Tensor, masks: Tensor) -> Tensor:
    """Of each structure alone, against all else."""
    return F.binary_cross_entropy_with_logits(logits, masks, reduction="none").mean(dim=(-2, -1))


def softmax_cross_entropy(logits: Tensor, masks: Tensor) -> Tensor:
    """(...). A mask may be soft, and the background has what the structures leave of a pixel."""
    if logits.shape[-3] == 1:
        return cross_entropy(logits, masks)[..., 0]
    return (_with_background(logits).logsumexp(dim=-3) - (logits * masks).sum(dim=-3)).mean(dim=(-2, -1))


def probabilities(logits: Tensor) -> Tensor:
    if logits.shape[-3] == 1:
        return logits.sigmoid()
    return _with_background(logits).softmax(dim=-3)[..., 1:, :, :]


def likeliest(logits: Tensor) -> Tensor:
    """Bool: each pixel's structure, if any beats the background."""
    best, which = logits.max(dim=-3, keepdim=True)
    return (best > 0) & (which == torch.arange(logits.shape[-3], device=logits.device)[:, None, None])


def dice(a: Tensor, b: Tensor) -> Tensor:
    return 2 * (a * b).sum(dim=(-2, -1)) / (a.sum(dim=(-2, -1)) + b.sum(dim=(-2, -1)) + 1e-6)


def _with_background(logits: Tensor) -> Tensor:
    return F.pad(logits, (0, 0, 0, 0, 1, 0))
