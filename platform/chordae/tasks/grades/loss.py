"""The ordinal head: one logit, which every cut shares, so that their probabilities can never cross."""

import numpy as np
import torch
from scipy.special import logit
from torch import Tensor
from torch.nn import functional as F

from chordae.tasks.grades.cuts import at_least
from chordae.tasks.loss import Loss


class GradesLoss(Loss):
    """P(at least a grade) = sigmoid(logit + that cut's offset). The truth is one-hot.

    The offsets are the cuts' log odds among the development labels, and are not learnt. The calibrator fits
    them afterwards. The loss is the mean cross-entropy of the cuts, so a distant error costs more.
    """

    def fit(self, truth: np.ndarray) -> list[float]:
        counts = np.nansum(truth, axis=0, dtype=float) + 0.5  # which keeps a place for an absent grade
        return logit(at_least(counts / counts.sum())).tolist()

    def scores(self, logits: Tensor) -> Tensor:
        cuts = self._cut_logits(logits)
        # sigmoid(a) - sigmoid(b), as a product, so that no small probability is lost to rounding.
        gaps = F.pad(-torch.expm1(cuts.diff()), (1, 1), value=1)
        return F.pad(cuts.sigmoid(), (1, 0), value=1) * F.pad((-cuts).sigmoid(), (0, 1), value=1) * gaps

    def loss(self, logits: Tensor, truth: Tensor, positive_weight: Tensor | None = None) -> Tensor:
        reached = 1 - truth.nan_to_num().cumsum(-1)[..., :-1]
        each = F.binary_cross_entropy_with_logits(self._cut_logits(logits), reached, reduction="none")
        return each.mean(-1) * truth[..., 0].isfinite()

    def untrainable(self, truth: np.ndarray) -> str | None:
        if (truth == 1).any(axis=0).sum() > 1:
            return None
        return f"on one grade of {self.target.name} alone. The cohort needs more patients of the others"

    def _cut_logits(self, logits: Tensor) -> Tensor:
        offsets = self.constants or self.fit(np.empty((0, len(self.target.classes))))
        return logits + logits.new_tensor(offsets)
