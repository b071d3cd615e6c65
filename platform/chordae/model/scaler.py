"""Scaling that is fitted to a member's training cases, and saved with its weights."""

from types import EllipsisType

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

_CLIPPED_SHARE = 0.001  # of a feature's values, at each end
_ROUNDING = 1e-6


class Scaler(nn.Module):
    """Clips and standardises each feature. A missing value then takes the scaled median."""

    is_scaler = True

    def __init__(self, *shape: int) -> None:
        super().__init__()
        widest = torch.finfo(torch.float32).max
        self.lower, self.upper = (nn.Buffer(torch.full(shape, bound)) for bound in (-widest, widest))
        self.mean, self.scale = nn.Buffer(torch.zeros(shape)), nn.Buffer(torch.ones(shape))
        self.median = nn.Buffer(torch.zeros(shape))

    def forward(self, x: Tensor) -> Tensor:
        scaled = (x.clamp(self.lower, self.upper) - self.mean) / self.scale
        return torch.where(scaled.isnan(), self.median, scaled)

    def assign(self, member: int | EllipsisType = ..., /, **constants: ArrayLike) -> None:
        for name, values in constants.items():
            buffer = self.get_buffer(name)[member]
            buffer.copy_(torch.tensor(np.asarray(values)).reshape(buffer.shape))

    def fit(self, x: np.ndarray, member: int | EllipsisType = ..., *, clip: bool) -> None:
        """`x` is (features, observations), NaN where missing. `member` picks one of a stack."""
        x = np.where(np.isnan(x).all(axis=1, keepdims=True), 0, x)
        if clip:
            lower, upper = np.quantile(x, [_CLIPPED_SHARE, 1 - _CLIPPED_SHARE], axis=1, keepdims=True)
            self.assign(member, lower=lower, upper=upper)
            x = x.clip(lower, upper)
        mean, spread = np.nanmean(x, axis=1, dtype=float), np.nanstd(x, axis=1, dtype=float)
        # A feature that never varied taught the network nothing, so it stays out when it does vary.
        scale = np.where(spread > _ROUNDING, spread, np.inf)
        self.assign(member, mean=mean, scale=scale, median=(np.nanmedian(x, axis=1) - mean) / scale)
