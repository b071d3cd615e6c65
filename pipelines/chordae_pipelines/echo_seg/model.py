"""CISR-Net: the encoder, STLSF and the decoder, with the joint loss.

Maps are (clips x frames, channels, rows, columns). Only TSG and STG look across frames.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from chordae.model.method import Batch, Output
from chordae.model.view_averaging import ViewAveraging
from chordae.tasks.masks.loss import dice, likeliest, probabilities, softmax_cross_entropy
from chordae.tasks.masks.params import Masks
from chordae_pipelines.echo_seg.attention.neighbours import Window
from chordae_pipelines.echo_seg.attention.operators import local_attention, local_probabilities
from chordae_pipelines.echo_seg.clips import as_seen
from chordae_pipelines.echo_seg.network.encoder import Encoder
from chordae_pipelines.echo_seg.network.layers import (
    as_maps,
    as_points,
    convolution,
    heads_for,
    residual_output_layer,
    resized,
)
from chordae_pipelines.echo_seg.network.unet import UNet
from chordae_pipelines.echo_seg.params import SegParams
from chordae_pipelines.echo_seg.views import TEST_VIEWS


class TransitionToSemantics(nn.Module):
    """TSG. A point attends to the neighbours that move as it does."""

    def __init__(self, channels: int, window: Window) -> None:
        super().__init__()
        self.window, self.heads = window, (heads_for(channels), -1)
        self.norm, self.out = nn.LayerNorm(channels), residual_output_layer(channels, channels)
        self.linear1, self.linear2, self.value = (nn.Linear(channels, channels) for _ in range(3))
        self.query, self.key = (nn.Linear(window.size, channels) for _ in range(2))

    def transitions(self, f: Tensor) -> Tensor:
        """P_trans, equation 6: (clips, frames, rows, columns, neighbours)."""
        return local_probabilities(self.linear1(f)[..., None, :], self.linear2(f)[..., None, :], self.window)[
            ..., 0, :
        ]

    def forward(self, x: Tensor, frames: int) -> Tensor:
        f = self.norm(as_points(x, frames))
        p = F.normalize(self.transitions(f), dim=-1) * self.window.size**0.5  # to the scale of features
        q, k, v = (each.unflatten(-1, self.heads) for each in (self.query(p), self.key(p), self.value(f)))
        return x + self.out(as_maps(local_attention(q, k, v, self.window).flatten(-2)))  # equation 7


class SemanticsToTexture(nn.Module):
    """STG. Deep features say which of the shallow ones around a point belong with it."""

    def __init__(self, channels: int, window: Window) -> None:
        super().__init__()
        self.window, self.heads = window, (heads_for(channels), -1)
        self.proj = nn.Sequential(nn.Linear(2 * channels, channels), nn.LayerNorm(channels))
        self.query, self.key, self.value = (nn.Linear(channels, channels) for _ in range(3))
        self.out = residual_output_layer(channels, channels)

    def forward(self, texture: Tensor, semantics: Tensor, frames: int) -> Tensor:
        f = as_points(texture, frames)
        g = self.proj(torch.cat([f, as_points(semantics, frames)], dim=-1))  # equation 8
        q, k, v = (each.unflatten(-1, self.heads) for each in (self.query(g), self.key(g), self.value(f)))
        return texture + self.out(as_maps(local_attention(q, k, v, self.window).flatten(-2)))  # equation 9


class DecoderStage(nn.Module):
    """D_i, from F_i and D_i+1."""

    def __init__(self, channels: int, deep_channels: int, window: Window | None) -> None:
        super().__init__()
        self.narrow = convolution(deep_channels, channels, 1)
        self.stg = SemanticsToTexture(channels, window) if window else None
        self.merge = nn.Sequential(
            convolution(2 * channels, channels), nn.ReLU(True), convolution(channels, channels), nn.ReLU(True)
        )

    def forward(self, shallow: Tensor, deep: Tensor, frames: int) -> Tensor:
        up = resized(self.narrow(deep), shallow)
        return self.merge(torch.cat([self.stg(shallow, up, frames) if self.stg else shallow, up], dim=1))


class CISRNet(nn.Module):
    def __init__(self, params: SegParams, structures: int = 1) -> None:
        super().__init__()
        widths, sides = params.widths, (params.window_frames, params.window, params.window)
        near, dilated = Window(sides), Window(sides, (1, params.dilation, params.dilation))
        # The frames on either side that can change a frame's output. TSG's two stages work side by side.
        self.reach = 2 * near.reach * params.tsg + 2 * dilated.reach * params.stg
        self.encoder = Encoder(params)
        self.tsg = nn.ModuleList(TransitionToSemantics(width, near) for width in widths[2:] if params.tsg)
        self.decoder = nn.ModuleList(
            DecoderStage(widths[level], widths[level + 1], dilated if params.stg and level < 2 else None)
            for level in (2, 1, 0)
        )
        # To stride 2.
        self.head = nn.Sequential(nn.Conv2d(widths[0], 4 * structures, 3, padding=1), nn.PixelShuffle(2))

    def forward(self, clips: Tensor) -> Tensor:
        """(clips, frames, size, size) to logits (clips, frames, structures, size, size)."""
        frames, features = clips.shape[1], list(self.encoder(as_maps(clips[..., None])))
        for level, tsg in enumerate(self.tsg, start=2):
            features[level] = tsg(features[level], frames)
        deep = features.pop()
        for stage in self.decoder:
            deep = stage(features.pop(), deep, frames)
        return resized(self.head(deep).float(), clips).unflatten(0, clips.shape[:2])


class Segmenter(nn.Module):
    """One member of the ensemble."""

    def __init__(
        self, params: SegParams, network: nn.Module | None = None, masks: Masks | None = None
    ) -> None:
        super().__init__()
        self.params, self.masks = params, masks or Masks()
        count = len(self.masks.values)
        if network is None:
            network = CISRNet(params, count) if params.network == "cisr" else UNet(params.unet_widths, count)
        self.network, self.reach = network, getattr(network, "reach", 0)
        self.views = ViewAveraging(TEST_VIEWS if params.test_views else ())

    def logits(self, clips: Tensor) -> Tensor:
        """(clips, frames, structures, size, size)"""
        return self.views(self._logits, clips)

    def _logits(self, clips: Tensor) -> Tensor:
        """A user's network of one structure has no axis for it."""
        return self.network(clips).float().reshape(*clips.shape[:2], -1, *clips.shape[2:])

    def forward(self, batch: Batch) -> Output:
        """`masks` is (cases, clips, frames, structures, size, size); `labelled` marks what counts."""
        (pixels, masks), labelled = as_seen(batch, self.params), batch["labelled"]
        logits = self.logits(pixels.flatten(0, 1)).reshape_as(masks)
        entropy, overlap = (
            softmax_cross_entropy(logits, masks),
            dice(probabilities(logits), masks).mean(dim=-1),
        )
        loss = self.params.bce_weight * entropy + self.params.dice_weight * (1 - overlap)
        share = labelled / labelled.sum(dim=(1, 2), keepdim=True)
        return Output(self._scores(logits.detach(), masks, labelled), (share * loss).sum(dim=(1, 2)))

    def _scores(self, logits: Tensor, masks: Tensor, labelled: Tensor) -> Tensor:
        """Each structure's Dice, over the frames in which either side has it. A union has no score."""
        predicted, truth = likeliest(logits).float(), masks.round()
        counts = labelled[..., None] & ((predicted + truth).sum(dim=(-2, -1)) > 0)
        share = counts / counts.sum(dim=(1, 2), keepdim=True)
        scores = (share * dice(predicted, truth)).sum(dim=(1, 2))
        return F.pad(scores, (0, len(self.masks.unions)), value=torch.nan)
