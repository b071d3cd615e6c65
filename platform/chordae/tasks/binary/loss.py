"""One logit, and binary cross-entropy."""

import numpy as np
from torch import Tensor
from torch.nn import functional as F

from chordae.tasks.loss import Loss


class BinaryLoss(Loss):
    def scores(self, logits: Tensor) -> Tensor:
        return logits.sigmoid()

    def loss(self, logits: Tensor, truth: Tensor, positive_weight: Tensor | None = None) -> Tensor:
        each = F.binary_cross_entropy_with_logits(
            logits, truth.nan_to_num(), pos_weight=positive_weight, reduction="none"
        )
        return (each * truth.isfinite()).squeeze(-1)

    def balancing(self, means: Tensor) -> Tensor:
        return (1 - means) / means

    def prevalence(self, means: Tensor) -> float | None:
        return None if self.target.classes else means.item()

    def untrainable(self, truth: np.ndarray) -> str | None:
        if all((truth == value).any(axis=0).all() for value in (0, 1)):
            return None
        return "without one of the classes. The cohort needs more patients of the rarest class"
