"""Layers that the networks share. Maps are (frames, channels, rows, columns), channels last in memory."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

_HEAD_WIDTHS = (32, 24, 16, 8, 4)


def convolution(
    inputs: int, outputs: int, kernel: int = 3, stride: int = 1, groups: int = 1
) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False),
        nn.BatchNorm2d(outputs),
    )


def heads_for(channels: int) -> int:
    return next(channels // width for width in _HEAD_WIDTHS if channels % width == 0)


def resized(x: Tensor, like: Tensor) -> Tensor:
    """Up(.), or its reverse."""
    size = (like.shape[-2], like.shape[-1])
    return (
        F.interpolate(x, size, mode="bilinear") if size[0] > x.shape[-2] else F.adaptive_avg_pool2d(x, size)
    )


def as_points(x: Tensor, frames: int) -> Tensor:
    """To (clips, frames, rows, columns, channels)."""
    return x.permute(0, 2, 3, 1).unflatten(0, (-1, frames))


def as_maps(x: Tensor) -> Tensor:
    """Convolutions keep this layout. Their weights cannot have it, since DeepSpeed needs them contiguous."""
    return x.flatten(0, 1).permute(0, 3, 1, 2)


class ChannelNorm(nn.LayerNorm):
    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


class SqueezeExcite(nn.Sequential):
    def __init__(self, channels: int) -> None:
        narrow = max(channels // 8, 8)
        super().__init__(nn.Linear(channels, narrow), nn.GELU(), nn.Linear(narrow, channels), nn.Sigmoid())

    def forward(self, input: Tensor) -> Tensor:
        return input * super().forward(input.mean(dim=(2, 3)))[..., None, None]


class GlobalResponseNorm(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.gain = nn.Parameter(torch.zeros(channels, 1, 1))

    def forward(self, x: Tensor) -> Tensor:
        # No bias, since the convolution that follows would absorb it.
        response = ((x * x).sum(dim=(2, 3), keepdim=True) + 1e-6).sqrt()
        return x * (1 + self.gain * response / response.mean(dim=1, keepdim=True)).to(x.dtype)


def mlp(channels: int, expansion: int) -> nn.Sequential:
    wide = channels * expansion
    return nn.Sequential(
        nn.Conv2d(channels, wide, 1),
        nn.GELU(),
        GlobalResponseNorm(wide),
        residual_output_layer(wide, channels),
    )


def residual_output_layer(inputs: int, outputs: int) -> nn.Sequential:
    """The end of a residual branch. It starts small, so that a deep network starts near the identity."""
    layers = convolution(inputs, outputs, 1)
    nn.init.constant_(layers.get_parameter("1.weight"), 0.1)
    return layers
