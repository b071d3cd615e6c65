"""The encoder's blocks, after OverLoCK (Lou and Yu, CVPR 2025), whose design the paper follows."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from chordae_pipelines.echo_seg.attention.neighbours import Window
from chordae_pipelines.echo_seg.attention.operators import local_mix, local_softmax
from chordae_pipelines.echo_seg.network.layers import (
    ChannelNorm,
    SqueezeExcite,
    as_maps,
    as_points,
    convolution,
    heads_for,
    mlp,
    residual_output_layer,
)

REGIONS = 7  # a side, to which the context is pooled


class BasicBlock(nn.Module):
    """B(.)"""

    def __init__(self, channels: int, kernel: int, expansion: int) -> None:
        super().__init__()
        self.local = nn.Conv2d(channels, channels, 3, padding=1, groups=channels)
        self.branch = nn.Sequential(
            ChannelNorm(channels),
            convolution(channels, channels, kernel, groups=channels),
            SqueezeExcite(channels),
            mlp(channels, expansion),
        )

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.local(x)
        return x + self.branch(x)


class DynamicBlock(nn.Module):
    """D(., .): a pixel's affinities to the context become the kernels that mix its surroundings."""

    def __init__(self, channels: int, kernels: tuple[int, int], expansion: int) -> None:
        super().__init__()
        self.windows = [Window((1, side, side)) for side in kernels]
        self.heads = heads_for(channels // 2)  # for each of the two kernels
        self.join = nn.Sequential(
            nn.Conv2d(2 * channels, channels, 1),
            nn.Conv2d(channels, channels, 3, padding=1, groups=channels),
            ChannelNorm(channels),
        )
        self.query, self.key, self.value, self.gate = (nn.Linear(channels, channels) for _ in range(4))
        self.kernels = nn.ModuleList(nn.Linear(REGIONS**2, window.size) for window in self.windows)
        self.out = residual_output_layer(channels, channels)
        self.mlp = nn.Sequential(ChannelNorm(channels), mlp(channels, expansion))

    def forward(self, x: Tensor, context: Tensor) -> Tensor:
        """Both have the same shape."""
        joined = as_points(self.join(torch.cat([x, context], dim=1)), frames=1)
        regions = F.adaptive_avg_pool2d(context, REGIONS).flatten(2).mT
        query, key, value = (
            each.unflatten(-1, (2, self.heads, -1))
            for each in (self.query(joined), self.key(regions), self.value(joined))
        )
        affinities = torch.einsum("nthwkgd,nrkgd->knthwgr", query, key) / math.sqrt(key.shape[-1])
        halves = [
            local_mix(local_softmax(kernel(affinity), window), half, window).flatten(-2)
            for kernel, affinity, half, window in zip(
                self.kernels, affinities, value.unbind(-3), self.windows, strict=True
            )
        ]
        x = x + self.out(as_maps(torch.cat(halves, dim=-1) * F.silu(self.gate(joined))))
        return x + self.mlp(x)
