"""3x3 convolutions with a quarter of the multiplications: F(4x4, 3x3) of Lavin and Gray, arXiv:1509.09308.

Each 4x4 tile of output is A'[(G g G') * (B' d B)]A, for the kernel g and the 6x6 tile of input d.
On a CPU, torch's direct convolution already runs near the peak rate, so only less arithmetic is faster.
"""

import numba
import numpy as np
import torch
from torch import Tensor, nn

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


class WinogradConv(nn.Conv2d):
    """Stands in for a frozen float32 convolution on a CPU."""

    def __init__(self, direct: nn.Conv2d) -> None:
        super().__init__(direct.in_channels, direct.out_channels, 3, padding=1, device="meta")
        self.weight, self.bias = direct.weight, direct.bias
        kernels = torch.kron(_G, _G).float() @ direct.weight.permute(2, 3, 1, 0).reshape(9, -1)
        self.kernels = kernels.view(36, direct.in_channels, direct.out_channels)

    def forward(self, images: Tensor) -> Tensor:
        batch, channels, height, width = images.shape
        tiles = -(-height // 4) * -(-width // 4)
        if batch * tiles < _MIN_TILES:
            return super().forward(images)
        pixels = images.permute(0, 2, 3, 1).contiguous()
        output = images.new_empty(batch, height, width, self.out_channels)
        step = max(1, _TILES_IN_CACHE // tiles)
        for source, target in zip(pixels.split(step), output.split(step), strict=True):
            spectra = images.new_empty(len(source) * tiles, 36, channels)
            _transform_input(source.numpy(), spectra.numpy())
            products = spectra.transpose(0, 1) @ self.kernels  # (36, tiles, out channels)
            if self.bias is not None:
                products[7] += self.bias  # A's second row is all ones
            _transform_output(products.numpy(), target.numpy())
        return output.permute(0, 3, 1, 2)


@numba.njit(cache=True)
def _transform_input(pixels: np.ndarray, spectra: np.ndarray) -> None:
    """B' d B: (batch, height, width, channels) to (tiles, 36, channels)."""
    batch, height, width, channels = pixels.shape
    tile, half = np.empty((6, 6, channels), np.float32), np.empty((6, 6, channels), np.float32)
    index = 0
    for image in range(batch):
        for top in range(-1, height - 1, 4):
            for left in range(-1, width - 1, 4):
                for row in range(6):
                    for column in range(6):
                        if 0 <= top + row < height and 0 <= left + column < width:
                            for channel in range(channels):
                                tile[row, column, channel] = pixels[image, top + row, left + column, channel]
                        else:
                            tile[row, column] = 0
                _times_b(tile.reshape(6, -1), half.reshape(6, -1))
                for row in range(6):
                    _times_b(half[row], spectra[index, 6 * row : 6 * row + 6])
                index += 1


@numba.njit(cache=True)
def _transform_output(products: np.ndarray, pixels: np.ndarray) -> None:
    """A' m A: (36, tiles, channels) to (batch, height, width, channels)."""
    batch, height, width, channels = pixels.shape
    tile = np.empty((36, channels), np.float32)
    half, line = np.empty((4, 6, channels), np.float32), np.empty((4, channels), np.float32)
    index = 0
    for image in range(batch):
        for top in range(0, height, 4):
            for left in range(0, width, 4):
                for cell in range(36):
                    for channel in range(channels):
                        tile[cell, channel] = products[cell, index, channel]
                _times_a(tile.reshape(6, -1), half.reshape(4, -1))
                for row in range(min(4, height - top)):
                    _times_a(half[row], line)
                    for column in range(min(4, width - left)):
                        for channel in range(channels):
                            pixels[image, top + row, left + column, channel] = line[column, channel]
                index += 1


@numba.njit(inline="always")
def _times_b(d: np.ndarray, out: np.ndarray) -> None:
    for i in range(d.shape[1]):
        d0, d1, d2, d3, d4, d5 = d[0, i], d[1, i], d[2, i], d[3, i], d[4, i], d[5, i]
        out[0, i] = _4 * d0 - _5 * d2 + d4
        out[1, i] = (d4 - _4 * d2) + (d3 - _4 * d1)
        out[2, i] = (d4 - _4 * d2) - (d3 - _4 * d1)
        out[3, i] = (d4 - d2) + _2 * (d3 - d1)
        out[4, i] = (d4 - d2) - _2 * (d3 - d1)
        out[5, i] = _4 * d1 - _5 * d3 + d5


@numba.njit(inline="always")
def _times_a(m: np.ndarray, out: np.ndarray) -> None:
    for i in range(m.shape[1]):
        m0, m1, m2, m3, m4, m5 = m[0, i], m[1, i], m[2, i], m[3, i], m[4, i], m[5, i]
        out[0, i] = (m1 + m2) + (m3 + m4) + m0
        out[1, i] = (m1 - m2) + _2 * (m3 - m4)
        out[2, i] = (m1 + m2) + _4 * (m3 + m4)
        out[3, i] = (m1 - m2) + _8 * (m3 - m4) + m5
