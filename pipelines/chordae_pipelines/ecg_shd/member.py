"""The network with all that is fitted to its training cases: clipping, scaling and class weights."""

import numpy as np
import torch
from torch import Tensor, nn

from chordae.model.method import Batch, Inputs, Output
from chordae.model.scaler import Scaler
from chordae.model.view_averaging import ViewAveraging
from chordae.tasks.joint_loss import JointLoss
from chordae_pipelines.ecg_shd.augmentation import crop_views
from chordae_pipelines.ecg_shd.compact import CompactResNet
from chordae_pipelines.ecg_shd.model import LEADS, EchoNextMini
from chordae_pipelines.ecg_shd.params import EcgParams


class EcgModel(nn.Module):
    def __init__(self, params: EcgParams, loss: JointLoss, network: nn.Module | None = None) -> None:
        super().__init__()
        features, self.loss = len(params.tabular), loss
        resnet = CompactResNet if params.architecture == "compact" else EchoNextMini
        self.network = (
            network
            if network is not None
            else resnet(loss.width, features, params.width, params.blocks, params.dropout)
        )
        self.waveform, self.tabular = Scaler(LEADS, 1), Scaler(features)
        self.prevalence = nn.Buffer(torch.full((loss.outputs,), 0.5))  # the mean truth of each output
        self.balanced, self.crops = params.balanced, ViewAveraging(crop_views(params))

    def fit_scaling(self, inputs: Inputs, cases: np.ndarray) -> None:
        self.waveform.fit(np.hstack(list(inputs(cases[None])["waveform"][0].numpy())), clip=True)

    def logits(self, batch: Batch) -> Tensor:
        precision = next(self.network.parameters()).dtype
        tabular = self.tabular(batch["tabular"]).to(precision)
        return self.crops(
            lambda crop: self.network(self.waveform(crop).to(precision), tabular).float(), batch["waveform"]
        )

    def forward(self, batch: Batch) -> Output:
        logits, prevalence = self.logits(batch), self.prevalence.float()
        weight = self.loss.balancing(prevalence) if self.balanced else torch.ones_like(prevalence)
        return Output(self.loss.scores(logits), self.loss(logits, batch["labels"], weight))
