"""Each member's fine-tuned encoder, from a batch's stored frames to its recordings' features."""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor, nn

from chordae.model.method import Batch, Layout
from chordae.model.separate_members import seeded
from chordae.model.tuned_encoder import TunedEncoder
from chordae.model.warping import augmented
from chordae_pipelines.lung_mil.params import LungParams


class TunedEncoders(nn.Module):
    def __init__(self, params: LungParams, layout: Layout, seeds: Sequence[int]) -> None:
        super().__init__()
        self.params = params
        self.members = seeded(partial(TunedEncoder, params, layout), seeds)

    def forward(self, batch: Batch) -> Tensor:
        """(members, cases, recordings, width)"""
        jitter = batch.get("jitter", [None] * len(self.members))
        bags = enumerate(zip(batch["frames"], batch["real"], jitter, strict=True))
        return torch.stack([self.of_member(member, *bag) for member, bag in bags])

    def of_member(self, member: int, frames: Tensor, real: Tensor, jitter: Tensor | None = None) -> Tensor:
        """The mean over each recording's real frames. Padding is never encoded, and gets zeros."""
        taken = frames[real] if jitter is None else augmented(frames[real], jitter[real], self.params)
        encoded = self.members[member](taken).float()
        padded = encoded.new_zeros(*real.shape, encoded.shape[1]).index_put((real,), encoded)
        return padded.sum(dim=-2) / real.sum(dim=-1, keepdim=True).clamp(min=1)
