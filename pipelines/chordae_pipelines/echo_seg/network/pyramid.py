"""A light decoder, for the stages of any encoder."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from chordae_pipelines.echo_seg.network.layers import as_maps, as_points, convolution
from chordae_pipelines.echo_seg.params import SegParams

FINEST_STRIDE = 4
_BACKGROUND_FIRST = -2.0  # a structure's first logit
_WITHOUT_CONTEXT = 0.2  # the share of training clips, so that a lone still is segmented well too


class Context(nn.Module):
    """Adds how a frame differs from those around it, so that the errors of ED and ES tend to cancel."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.mix = nn.Conv2d(width, width, 3, padding=1, bias=False)

    def forward(self, x: Tensor, differences: Tensor) -> Tensor:
        """`differences` is (clips, frames, frames), from `_differences`."""
        points = as_points(x, differences.shape[1])
        return x + self.mix(as_maps((differences @ points.flatten(2)).reshape(points.shape)))


class Pyramid(nn.Module):
    """A feature pyramid: each level adds the next deeper one. Adding is cheaper than concatenating."""

    def __init__(self, channels: Sequence[int], params: SegParams, structures: int) -> None:
        super().__init__()
        widths, self.reach = params.decoder_widths, params.context_frames
        self.lateral = nn.ModuleList(_activated(*pair, 1) for pair in zip(channels, widths, strict=True))
        self.context = nn.ModuleList(Context(width) for width in widths[1:] if self.reach)
        self.narrow = nn.ModuleList(nn.Conv2d(deep, width, 1, bias=False) for width, deep in pairwise(widths))
        self.merge = nn.ModuleList(_activated(width, width, 3) for width in widths)
        # To stride 2.
        self.head = nn.Sequential(nn.Conv2d(widths[0], 4 * structures, 3, padding=1), nn.PixelShuffle(2))
        nn.init.constant_(self.head.get_parameter("0.bias"), _BACKGROUND_FIRST)

    def forward(self, stages: Sequence[Tensor], clips: Tensor) -> Tensor:
        size, differences, deep = clips.shape[-1], self._differences(clips), None
        for level in reversed(range(len(stages))):
            side = size // (FINEST_STRIDE << level)
            x = _at(side, self.lateral[level](stages[level]))
            x = self.context[level - 1](x, differences) if level and self.reach else x
            deep = self.merge[level](x if deep is None else x + _at(side, self.narrow[level](deep)))
        return _at(size, self.head(deep).float().contiguous())

    def silence_context(self) -> None:
        for weight in self.context.parameters():
            nn.init.zeros_(weight)

    def _differences(self, clips: Tensor) -> Tensor:
        """(clips, frames, frames): takes a frame to twice the mean of all within reach, less twice itself.

        In a pair, that is the other frame less this one, which is what training shows. The mean of a beat
        lies halfway between its ends, so a video's ED and ES get as much.
        """
        frames = torch.arange(clips.shape[1], device=clips.device)
        gaps = (frames - frames[:, None]).abs()
        near, itself = (gaps <= self.reach).float(), (gaps == 0).float()
        differences = 2 * (near / near.sum(dim=1, keepdim=True) - itself).expand(len(clips), -1, -1)
        if self.training:
            return differences * (torch.rand(len(clips), 1, 1, device=clips.device) >= _WITHOUT_CONTEXT)
        return differences


def _activated(inputs: int, outputs: int, kernel: int) -> nn.Sequential:
    return convolution(inputs, outputs, kernel).append(nn.ReLU(True))


def _at(side: int, maps: Tensor) -> Tensor:
    return maps if maps.shape[-1] == side else F.interpolate(maps, (side, side), mode="bilinear")
