"""A member that is a linear layer on an encoder's features, with as much of that encoder as learns."""

import numpy as np
import torch
from torch import Tensor, nn

from chordae.model.method import Batch, Inputs, Layout
from chordae.model.scaler import Scaler
from chordae.tasks.joint_loss import JointLoss
from chordae_pipelines.ecg_shd.member import EcgModel
from chordae_pipelines.ecg_shd.params import EcgParams

FROZEN_WIDTH = "encoder_width"  # in a layout
_ECGS_AT_ONCE = 16


class EncoderModel(EcgModel):
    def __init__(self, params: EcgParams, loss: JointLoss, layout: Layout) -> None:
        from chordae.model.tuned_encoder import TunedEncoder  # late, since it imports the hub's client

        encoder = TunedEncoder(params, layout) if params.tunes else None
        width = encoder.width if encoder else layout[FROZEN_WIDTH]
        output = nn.Linear(width + len(params.tabular), loss.width)
        nn.init.zeros_(output.weight)  # a random layer's gradients would undo what the encoder has learnt
        super().__init__(params, loss, nn.Sequential(nn.Dropout(params.dropout), output))
        del self.waveform  # the encoder's own preprocessing has scaled it
        self.encoder, self.features = encoder or nn.Identity(), Scaler(width)

    @torch.no_grad()
    def fit_scaling(self, inputs: Inputs, cases: np.ndarray) -> None:
        batches = np.array_split(cases, -(-len(cases) // _ECGS_AT_ONCE))
        features = torch.cat([self.encoder(inputs(each[None])["waveform"][0, :, 0]) for each in batches])
        self.features.fit(features.numpy().T, clip=False)

    def logits(self, batch: Batch) -> Tensor:
        """Here a batch's `waveform` is what the store holds, (cases, 1, ...)."""
        precision = next(self.network.parameters()).dtype
        features = self.features(self.encoder(batch["waveform"][:, 0].to(precision)))
        return self.network(
            torch.cat([features, self.tabular(batch["tabular"])], dim=1).to(precision)
        ).float()
