"""The network with all that is fitted to its training cases: clipping, scaling and class weights."""

import torch
from torch import Tensor, nn

from chordae.model.method import Batch, Output
from chordae.model.scaler import Scaler
from chordae_pipelines.ecg_shd.model import LEADS, EchoNextMini, masked_loss
from chordae_pipelines.ecg_shd.params import EcgParams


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
