"""The network with all that is fitted to its training cases: clipping, scaling and class weights."""

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from chordae.model.method import Batch, Output
from chordae_pipelines.ecg_shd.model import LEADS, EchoNextMini, masked_loss
from chordae_pipelines.ecg_shd.params import EcgParams

_CLIPPED_SHARE = 0.001  # of a lead's samples, at each end


class Scaler(nn.Module):
    """Clips and standardises each feature. A missing value then takes the scaled median."""

    def __init__(self, *shape: int) -> None:
        super().__init__()
        widest = torch.finfo(torch.float32).max
        self.lower, self.upper = (nn.Buffer(torch.full(shape, bound)) for bound in (-widest, widest))
        self.mean, self.scale = nn.Buffer(torch.zeros(shape)), nn.Buffer(torch.ones(shape))
        self.median = nn.Buffer(torch.zeros(shape))

    def forward(self, x: Tensor) -> Tensor:
        scaled = (x.clamp(self.lower, self.upper) - self.mean) / self.scale
        return torch.where(scaled.isnan(), self.median, scaled)

    def assign(self, **constants: ArrayLike) -> None:
        for name, values in constants.items():
            self.get_buffer(name).copy_(torch.tensor(np.asarray(values)).reshape(self.mean.shape))

    def fit(self, x: np.ndarray, *, clip: bool) -> None:
        """`x` is (features, observations), and NaN where one is missing."""
        x = np.where(np.isnan(x).all(axis=1, keepdims=True), 0, x)
        if clip:
            lower, upper = np.quantile(x, [_CLIPPED_SHARE, 1 - _CLIPPED_SHARE], axis=1, keepdims=True)
            self.assign(lower=lower, upper=upper)
            x = x.clip(lower, upper)
        mean, spread = np.nanmean(x, axis=1, dtype=float), np.nanstd(x, axis=1, dtype=float)
        # A feature that never varied taught the network nothing, so it stays out when it does vary.
        scale = np.where(spread > 0, spread, np.inf)
        self.assign(mean=mean, scale=scale, median=(np.nanmedian(x, axis=1) - mean) / scale)


class Member(nn.Module):
    def __init__(self, params: EcgParams, labels: int) -> None:
        super().__init__()
        features = len(params.tabular)
        self.network = EchoNextMini(labels, features, params.width, params.blocks, params.dropout)
        self.waveform, self.tabular = Scaler(LEADS, 1), Scaler(features)
        self.prevalence = nn.Buffer(torch.full((labels,), 0.5))
        self.balanced = params.balanced

    def logits(self, batch: Batch) -> Tensor:
        precision = self.network.output.weight.dtype
        waveform, tabular = self.waveform(batch["waveform"]), self.tabular(batch["tabular"])
        return self.network(waveform.to(precision), tabular.to(precision)).float()

    def forward(self, batch: Batch) -> Output:
        logits, prevalence = self.logits(batch), self.prevalence.float()
        weight = (1 - prevalence) / prevalence if self.balanced else torch.ones_like(prevalence)
        # In single precision, a probability near 1 would no longer tell its logit.
        return Output(logits.double().sigmoid(), masked_loss(logits, batch["labels"].float(), weight))
