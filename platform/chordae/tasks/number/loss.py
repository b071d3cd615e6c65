"""One output, and Huber's loss on the standardised label."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import huber_loss

from chordae.tasks.loss import Loss


class NumberLoss(Loss):
    """An error beyond one standard deviation pulls no harder, so a mistyped label does little harm.

    Predicting the mean costs about 0.42, and the slope is at most 1: much as for cross-entropy.
    """

    def fit(self, truth: np.ndarray) -> list[float]:
        """The scale is the standard deviation, but found from the mean deviation, which resists outliers."""
        known = truth[np.isfinite(truth)].astype(float)
        return [float(known.mean()), float(np.abs(known - known.mean()).mean() * np.sqrt(np.pi / 2))]

    def on_same_scale(self, constants: Sequence[float]) -> bool:
        """Two cohorts seldom differ by more than this, and two units seldom by less."""
        (centre, scale), (other_centre, other_scale) = self.constants, constants
        return abs(centre - other_centre) < scale and 2 / 3 < scale / other_scale < 3 / 2

    def untrainable(self, truth: np.ndarray) -> str | None:
        if len(np.unique(truth[np.isfinite(truth)])) < 2:
            return f"on fewer than two different values of {self.target.name!r}"
        return None

    def scores(self, logits: Tensor) -> Tensor:
        centre, scale = self.constants
        return centre + scale * logits

    def loss(self, logits: Tensor, truth: Tensor, positive_weight: Tensor | None = None) -> Tensor:
        centre, scale = self.constants
        error = torch.where(truth.isfinite(), logits - (truth.nan_to_num() - centre) / scale, 0)
        return huber_loss(error, torch.zeros_like(error), reduction="none").sum(dim=-1)
