"""The baseline: a plain U-Net, which sees each frame alone."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from chordae_pipelines.echo_seg.network.layers import as_maps, convolution, resized


def _twice(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        convolution(inputs, outputs), nn.ReLU(True), convolution(outputs, outputs), nn.ReLU(True)
    )


class UNet(nn.Module):
    def __init__(self, widths: Sequence[int], structures: int = 1) -> None:
        super().__init__()
        self.down = nn.ModuleList(_twice(*pair) for pair in pairwise([1, *widths]))
        self.up = nn.ModuleList(_twice(deep + shallow, shallow) for deep, shallow in pairwise(widths[::-1]))
        self.head = nn.Conv2d(widths[0], structures, 1)

    def forward(self, clips: Tensor) -> Tensor:
        """(clips, frames, size, size) to logits (clips, frames, structures, size, size)."""
        skips = [self.down[0](as_maps(clips[..., None]))]
        for stage in self.down[1:]:
            skips.append(stage(F.max_pool2d(skips[-1], 2)))
        x = skips.pop()
        for stage, skip in zip(self.up, reversed(skips), strict=True):
            x = stage(torch.cat([skip, resized(x, skip)], dim=1))
        return self.head(x).unflatten(0, clips.shape[:2])
