"""One output, and Huber's loss on the standardised label."""

import numpy as np
from torch import Tensor
from torch.nn.functional import huber_loss

from chordae.tasks.loss import Loss


class NumberLoss(Loss):
    def fit(self, truth: np.ndarray) -> list[float]:
        return [float(np.nanmean(truth)), float(np.nanstd(truth))]

    def scores(self, logits: Tensor) -> Tensor:
        centre, scale = self.constants
        return centre + scale * logits

    def loss(self, logits: Tensor, truth: Tensor, positive_weight: Tensor | None = None) -> Tensor:
        centre, scale = self.constants
        error = (logits - (truth.nan_to_num() - centre) / scale) * truth.isfinite()
        return huber_loss(error, error.new_zeros(()).expand_as(error), reduction="none").sum(dim=-1)
