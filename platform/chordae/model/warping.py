"""Augmentation for ultrasound: how the probe was held, and how the scanner was set."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from chordae.model.augmentation import Augmentation

# In radians from straight down, about the middle of the picture's top edge.
_SHADOW_REACH, _SHADOW_WIDTH = 0.6, 0.08


def augmented(pixels: Tensor, jitter: Tensor, params: Augmentation) -> Tensor:
    """`pixels` is (clips, ..., rows, columns), from 0 to 1, and `jitter` has each clip's `params.jitter`."""
    # Shaded first, so that shadows turn with the probe.
    return moved(_shaded(pixels, jitter, params), jitter, params).clamp(max=1)


def moved(pixels: Tensor, jitter: Tensor, params: Augmentation) -> Tensor:
    """The geometric part of `augmented`, which is all that a clip's masks take."""
    turn, zoom, down, across, _, mirror = jitter.T[:6]
    planes = pixels.reshape(len(pixels), -1, *pixels.shape[-2:])
    if params.flip:
        planes = planes.flip(-1).where(mirror[:, None, None, None] < 2 * params.flip - 1, planes)
    angle, scale = math.radians(params.rotation) * turn, 1 + params.zoom * zoom
    return warped(planes, angle, scale, params.zoom * across, params.zoom * down).reshape(pixels.shape)


def warped(planes: Tensor, angle: Tensor, scale: Tensor, across: Tensor, down: Tensor) -> Tensor:
    """`planes` is (clips, planes, rows, columns), and the rest (clips,), in radians and in half sides."""
    cos, sin = scale * angle.cos(), scale * angle.sin()
    warp = torch.stack([cos, -sin, across, sin, cos, down], dim=1).unflatten(1, (2, 3))
    with torch.autocast(planes.device.type, enabled=False):  # bf16 cannot tell 224 positions apart
        grid = F.affine_grid(warp, list(planes.shape), align_corners=False)
        return F.grid_sample(planes, grid, align_corners=False)


def _shaded(pixels: Tensor, jitter: Tensor, params: Augmentation) -> Tensor:
    level, _, bend, slope, shadowed, ray, darkness = jitter.T[4:][(..., *[None] * (pixels.ndim - 1))]
    down, across = (torch.linspace(-1, 1, side, device=pixels.device) for side in pixels.shape[-2:])
    gain = (1 + params.brightness * level) * (1 + params.depth_gain * slope * down[:, None])
    if params.shadow:
        off_ray = (across.atan2(1 + down[:, None]) - _SHADOW_REACH * ray) / _SHADOW_WIDTH
        gain = gain * (1 - (shadowed < 2 * params.shadow - 1) * darkness.abs() * (-(off_ray**2)).exp())
    return gain * (pixels ** (params.gamma * bend).exp() if params.gamma else pixels)
