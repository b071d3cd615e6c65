"""3x3 convolutions with a quarter of the multiplications: F(4x4, 3x3) of Lavin and Gray, arXiv:1509.09308.

Each 4x4 tile of output is A'[(G g G') * (B' d B)]A, for the kernel g and the 6x6 tile of input d.
On a CPU, torch's direct convolution already runs near the peak rate, so only less arithmetic is faster.
"""

from functools import partial

import numba
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from chordae.features.packed_convolution import Geometry, PackedConv, PackedWeights

_G = torch.tensor([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]).double() / 24
_2, _4, _5, _8 = map(np.float32, (2, 4, 5, 8))  # plain numbers would make the kernels compute in float64
# With fewer channels the transforms cost more than they save; with fewer tiles, so do the larger kernels.
_MIN_CHANNELS, _MIN_TILES = 32, 16
_TILES_IN_CACHE = 256


def suits_winograd(layer: nn.Module) -> bool:
    return (
        type(layer) is nn.Conv2d
        and (layer.kernel_size, layer.stride, layer.dilation) == ((3, 3), (1, 1), (1, 1))
        and (layer.padding, layer.padding_mode, layer.groups) == ((1, 1), "zeros", 1)
        and min(layer.in_channels, layer.out_channels) >= _MIN_CHANNELS
    )


class WinogradConv(PackedConv):
    """Stands in for a frozen float32 convolution on a CPU."""

    def __init__(self, direct: nn.Conv2d) -> None:
        super().__init__(direct)
        bias = None
        if direct.bias is not None:  # A's second row is all ones
            bias = F.pad(direct.bias, (7 * self.out_channels, 28 * self.out_channels))
        # The 36 matrix products are one 1x1 convolution of 36 groups, whose pixels are the tiles.
        self._products = PackedWeights(partial(_kernels, direct.weight), bias, Geometry(groups=36))

    def forward(self, images: Tensor) -> Tensor:
        batch, channels, height, width = images.shape
        tiles = -(-height // 4) * -(-width // 4)
        if batch * tiles < _MIN_TILES:
            return super().forward(images)
        pixels = images.permute(0, 2, 3, 1).contiguous()
        output = images.new_empty(batch, height, width, self.out_channels)
        step = max(1, _TILES_IN_CACHE // tiles)
        for source, target in zip(pixels.split(step), output.split(step), strict=True):
            spectra = images.new_empty(1, len(source) * tiles, 1, 36 * channels)
            _transform_input(source.numpy(), spectra.numpy().reshape(-1, 6, 6, channels))
            products = self._products(spectra.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
            _transform_output(products.numpy().reshape(spectra.shape[1], 6, -1), target.numpy())
        return output.permute(0, 3, 1, 2)


def _kernels(weight: Tensor) -> Tensor:
    """G g G': (36 x out channels, in channels, 1, 1)."""
    return (torch.kron(_G, _G).float() @ weight.reshape(-1, 9).T).view(-1, weight.shape[1], 1, 1)


@numba.njit(cache=True, nogil=True)
def _transform_input(pixels: np.ndarray, spectra: np.ndarray) -> None:
    """B' d B: (batch, height, width, channels) to (tiles, 6, 6, channels)."""
    batch, height, width, channels = pixels.shape
    # B' d is taken of a whole row of tiles at once, since they overlap. Its margins stay zero.
    half = np.zeros((6, width + 5, channels), np.float32)
    inner, blank = half.reshape(6, -1), np.zeros(width * channels, np.float32)
    index = 0
    for image in range(batch):
        rows = pixels[image].reshape(height, -1)
        for top in range(-1, height - 1, 4):
            band = [rows[row] if 0 <= row < height else blank for row in range(top, top + 6)]
            _times_b(band, inner, channels)
            for left in range(0, width, 4):
                for row in range(6):
                    _times_b(half[row, left : left + 6], spectra[index, row], 0)
                index += 1


@numba.njit(cache=True, nogil=True)
def _transform_output(products: np.ndarray, pixels: np.ndarray) -> None:
    """A' m A: (tiles, 6, 6 x channels) to (batch, height, width, channels)."""
    batch, height, width, channels = pixels.shape
    half, line = np.empty((4, 6, channels), np.float32), np.empty((4, channels), np.float32)
    flat = half.reshape(4, -1)
    index = 0
    for image in range(batch):
        for top in range(0, height, 4):
            for left in range(0, width, 4):
                _times_a(products[index], flat)
                for row in range(min(4, height - top)):
                    if left + 4 <= width:
                        _times_a(half[row], pixels[image, top + row, left : left + 4])
                        continue
                    _times_a(half[row], line)
                    for column in range(width - left):
                        for channel in range(channels):  # numba copies a slice far more slowly
                            pixels[image, top + row, left + column, channel] = line[column, channel]
                index += 1


@numba.njit(inline="always")
def _times_b(d: np.ndarray | list[np.ndarray], out: np.ndarray, start: int) -> None:
    """Of six rows, into the columns of `out` from `start`."""
    r0, r1, r2, r3, r4, r5 = d[0], d[1], d[2], d[3], d[4], d[5]
    for i in range(len(r0)):
        d0, d1, d2, d3, d4, d5, at = r0[i], r1[i], r2[i], r3[i], r4[i], r5[i], np.uint64(start + i)
        out[0, at] = _4 * d0 - _5 * d2 + d4
        out[1, at] = (d4 - _4 * d2) + (d3 - _4 * d1)
        out[2, at] = (d4 - _4 * d2) - (d3 - _4 * d1)
        out[3, at] = (d4 - d2) + _2 * (d3 - d1)
        out[4, at] = (d4 - d2) - _2 * (d3 - d1)
        out[5, at] = _4 * d1 - _5 * d3 + d5


@numba.njit(inline="always")
def _times_a(m: np.ndarray, out: np.ndarray) -> None:
    for i in range(m.shape[1]):
        m0, m1, m2, m3, m4, m5 = m[0, i], m[1, i], m[2, i], m[3, i], m[4, i], m[5, i]
        out[0, i] = (m1 + m2) + (m3 + m4) + m0
        out[1, i] = (m1 - m2) + _2 * (m3 - m4)
        out[2, i] = (m1 + m2) + _4 * (m3 + m4)
        out[3, i] = (m1 - m2) + _8 * (m3 - m4) + m5
