"""On a CPU, oneDNN's gradients can be garbage where a padded kernel spans its input's first axis.

A clip of 16 frames is that short in the last stage of R(2+1)D. They are right if the input comes padded.
"""

from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional as F

_LONGEST_SAFE_IN_FP32 = 5


def guard_short_convolutions(network: nn.Module) -> None:
    for module in network.modules():
        if isinstance(module, nn.Conv2d | nn.Conv3d) and module.padding_mode == "zeros" and module.padding[0]:
            module._conv_forward = partial(_convolve, module)  # type: ignore[method-assign]


def _convolve(layer: nn.Conv2d | nn.Conv3d, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    convolve, short = (F.conv3d, layer.kernel_size[0]) if isinstance(layer, nn.Conv3d) else (F.conv2d, 1)
    padding: str | int | tuple[int, ...] = layer.padding
    # Padding changes the rounding, so fp32 is left alone where it is right.
    if x.shape[2] <= short and (torch.is_autocast_enabled("cpu") or short > _LONGEST_SAFE_IN_FP32):
        x, padding = F.pad(x, layer._reversed_padding_repeated_twice), 0
    return convolve(x, weight, bias, layer.stride, padding, layer.dilation, layer.groups)
