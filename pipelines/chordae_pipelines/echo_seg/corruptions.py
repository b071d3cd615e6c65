"""What pretraining does to a frame. Frequencies are fractions of the Nyquist frequency."""

from functools import cache

import numpy as np
import torch
from PIL import Image
from scipy import fft, ndimage
from torch import Tensor

from chordae_pipelines.echo_seg.params import RestorationParams

# The rivals' strengths, which the paper does not give. Lengths are shares of the frame's side.
_SHRINKING = (4, 16)
_BLUR = (0.01, 0.04)
_PIXEL_NOISE = (0.1, 0.4)
_MASKED_RADIUS = 0.14


@cache
def frequencies(size: int) -> np.ndarray:
    return np.hypot(*np.ogrid[:size, :size]) / size


def dct(frames: Tensor) -> Tensor:
    """The orthonormal DCT-II over the last two axes, with gradients."""
    basis = _basis(frames.shape[-1]).to(frames.device)
    with torch.autocast(frames.device.type, enabled=False):
        return basis @ frames.float() @ basis.T


@cache
def _basis(size: int) -> Tensor:
    return torch.from_numpy(fft.dct(np.eye(size, dtype=np.float32), axis=0, norm="ortho"))


def corrupt(
    frame: np.ndarray, params: RestorationParams, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """X̂ and M for a frame of intensities, (size, size). A loss on pixels has no use for M."""
    size, f = len(frame), frequencies(len(frame))
    everywhere = np.ones_like(frame, bool)
    match params.task:
        case "frequency":
            start = rng.uniform(0, params.band_start)
            band = (f >= start) & (f <= start + max(rng.uniform(*params.band), 1 / size))
            noise = rng.standard_normal(frame.shape) / np.maximum(f, 1 / size)  # N, which falls as 1/f
            return fft.idctn(
                fft.dctn(frame, norm="ortho") + params.noise * noise * band, norm="ortho"
            ), band  # equation 1
        case "masked-frequency":
            band = (f < _MASKED_RADIUS) ^ (rng.random() < 0.5)
            return fft.idctn(fft.dctn(frame, norm="ortho") * ~band, norm="ortho"), band
        case "super-resolution":
            small = Image.fromarray(frame).reduce(int(rng.integers(*_SHRINKING, endpoint=True)))
            return np.asarray(small.resize(frame.shape, Image.Resampling.BICUBIC)), everywhere
        case "deblurring":
            return ndimage.gaussian_filter(frame, size * rng.uniform(*_BLUR)), everywhere
        case "denoising":
            return frame + rng.normal(0, rng.uniform(*_PIXEL_NOISE), frame.shape), everywhere
