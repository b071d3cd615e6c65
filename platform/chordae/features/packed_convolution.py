"""Frozen convolutions on a CPU, with their weights kept in the order and the precision that oneDNN reads.

Torch rearranges the weights at each call. On one thread it also gives 1x1 layers and matrix products to MKL,
which leaves AVX-512 unused unless the processor is Intel's.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

_ONEDNN = torch.ops.mkldnn
_PACKS = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability().startswith("AVX")


class Geometry(NamedTuple):
    padding: tuple[int, ...] = (0, 0)
    stride: tuple[int, ...] = (1, 1)
    dilation: tuple[int, ...] = (1, 1)
    groups: int = 1


class PackedWeights:
    """Convolves pictures with what `weight` gives, which is asked for again at each new shape of picture."""

    def __init__(self, weight: Callable[[], Tensor], bias: Tensor | None, geometry: Geometry) -> None:
        self._weight, self._bias, self._geometry = weight, bias, geometry
        self._by_shape: dict[torch.Size, Tensor] = {}
        self._by_order: dict[bytes, Tensor] = {}  # most shapes want the same one

    def __call__(self, images: Tensor) -> Tensor:
        if (weight := self._by_shape.get(images.shape)) is None:
            weight = self._by_shape[images.shape] = self._by_order.setdefault(*self._packed(images.shape))
        images = images.to(weight.dtype, memory_format=torch.channels_last)
        if not weight.is_mkldnn:
            return F.conv2d(images, weight, self._bias, **self._geometry._asdict())
        return _ONEDNN._convolution_pointwise(images, weight, self._bias, *self._geometry, "none", [], "")

    def _packed(self, shape: torch.Size) -> tuple[bytes, Tensor]:
        """A name for the order, and the weights in it."""
        weight = self._weight()
        if not (_PACKS and (weight.dtype == torch.float32 or _ONEDNN._is_mkldnn_bf16_supported())):
            return b"", weight.contiguous(memory_format=torch.channels_last)
        packed = _ONEDNN._reorder_convolution_weight(weight, *self._geometry, shape)
        return _ONEDNN._get_mkldnn_serialized_md(packed).numpy().tobytes(), packed


def suits_packing(layer: nn.Module) -> bool:
    return type(layer) is nn.Conv2d and layer.padding_mode == "zeros" and not isinstance(layer.padding, str)


class PackedConv(nn.Conv2d):
    """Stands in for a frozen convolution on a CPU."""

    def __init__(self, plain: nn.Conv2d, dtype: torch.dtype = torch.float32) -> None:
        geometry = Geometry(*(getattr(plain, name) for name in Geometry._fields))
        kernel: Any = plain.kernel_size
        super().__init__(plain.in_channels, plain.out_channels, kernel, device="meta", **geometry._asdict())
        self.weight, self.bias = plain.weight, plain.bias
        bias = None if plain.bias is None else plain.bias.to(dtype)
        self._convolve = PackedWeights(partial(plain.weight.to, dtype), bias, geometry)

    def forward(self, images: Tensor) -> Tensor:
        return self._convolve(images)
