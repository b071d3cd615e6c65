"""Frequency-aware denoising, and its four rivals: the encoder learns to restore corrupted frames."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from chordae.encoders.encoder import Network, Preprocessing, require_whole_patches
from chordae.model.method import Batch, Examinations, Output
from chordae.model.pretext import Pretext
from chordae.model.separate_members import SeparateMembers
from chordae_pipelines.echo_seg.corruptions import corrupt, dct
from chordae_pipelines.echo_seg.network.encoder import Encoder
from chordae_pipelines.echo_seg.network.layers import ChannelNorm, as_maps
from chordae_pipelines.echo_seg.params import STRIDE, EncoderParams, RestorationParams
from chordae_pipelines.echo_seg.series import series_of

_MOST_VIEWS = 2
_LUMA = (0.299, 0.587, 0.114)


class Restorer(nn.Module):
    def __init__(self, params: RestorationParams) -> None:
        super().__init__()
        self.spectral = params.task in ("frequency", "masked-frequency")
        self.encoder, width = Encoder(params), params.widths[-1]
        self.linear = nn.Sequential(
            ChannelNorm(width), nn.Conv2d(width, STRIDE**2, 1), nn.PixelShuffle(STRIDE)
        )
        nn.init.normal_(self.linear.get_parameter("1.weight"), std=1e-3)
        nn.init.zeros_(self.linear.get_parameter("1.bias"))

    def forward(self, batch: Batch) -> Output:
        """Each tensor is (cases, frames, size, size)."""
        clean, band = batch["clean"], batch["band"]
        restored = self.linear(self.encoder(as_maps(batch["corrupted"][..., None]))[-1])
        error = restored.float().reshape(clean.shape) - clean
        error = dct(error) if self.spectral else error  # equation 2, since the DCT is linear
        loss = ((error.abs() * band).sum(dim=(2, 3)) / band.sum(dim=(2, 3))).mean(dim=1)
        return Output(loss.new_empty(len(loss), 0), loss)


class CorruptedFrames:
    """Frames at random, labelled or not. Held-out frames get the same corruption in every epoch."""

    def __init__(self, examinations: Examinations, params: RestorationParams) -> None:
        self.params, self.series = params, series_of(examinations)
        self.views = min(_MOST_VIEWS, max(map(len, self.series)))
        self.frames = min(params.frames, max(len(each) for runs in self.series for each in runs))

    def __call__(self, cases: np.ndarray, draws: np.ndarray | None = None) -> Batch:
        triples = []
        for case, seed in zip(cases.flat, (cases if draws is None else draws).flat, strict=True):
            rng, runs = np.random.default_rng(seed), self.series[case]
            for series in (runs[at] for at in np.resize(rng.permutation(len(runs)), self.views)):
                frames = series.pixels(
                    np.resize(rng.permutation(len(series)), self.frames).tolist()
                ) / np.float32(255)
                triples += [(frame, *corrupt(frame, self.params, rng)) for frame in frames]
        stacked = (
            torch.from_numpy(np.stack(parts, dtype=np.float32)) for parts in zip(*triples, strict=True)
        )
        return {
            name: parts.unflatten(0, (*cases.shape, -1))
            for name, parts in zip(("clean", "corrupted", "band"), stacked, strict=True)
        }


class PooledEncoder(Network):
    """For other studies: the mean of each stage's features over a frame."""

    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        self.encoder = encoder

    def adapt_to(self, size: int) -> None:
        require_whole_patches(size, STRIDE)

    def forward(self, images: Tensor) -> Tensor:
        grey = (images * images.new_tensor(_LUMA)[:, None, None]).sum(dim=1, keepdim=True)
        return torch.cat([stage.mean(dim=(2, 3)) for stage in self.encoder(grey)], dim=1)


class Restoration(Pretext):
    params: RestorationParams
    preprocessing = Preprocessing(mean=(0.0,) * 3, std=(1.0,) * 3, interpolation="bilinear")

    def inputs(self, examinations: Examinations) -> CorruptedFrames:
        return CorruptedFrames(examinations, self.params)

    def network(self, seeds: Sequence[int]) -> SeparateMembers:
        return SeparateMembers(lambda: Restorer(self.params), seeds)

    def encoder(self, network: Any) -> tuple[dict[str, Any], Network]:
        config = self.params.model_dump(mode="json", include=set(EncoderParams.model_fields))
        return config, PooledEncoder(network.members[0].encoder)

    @staticmethod
    def untrained_encoder(config: dict[str, Any]) -> Network:
        return PooledEncoder(Encoder(EncoderParams(**config)))

    def describe(self) -> str:
        return f"CISR-Net's encoder, pretrained on the {self.params.task} task."
