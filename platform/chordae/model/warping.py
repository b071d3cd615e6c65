"""The geometric part of augmentation."""

import torch
from torch import Tensor
from torch.nn import functional as F


def warped(planes: Tensor, angle: Tensor, scale: Tensor, across: Tensor, down: Tensor) -> Tensor:
    """`planes` is (clips, planes, rows, columns), and the rest (clips,), in radians and in half sides."""
    cos, sin = scale * angle.cos(), scale * angle.sin()
    warp = torch.stack([cos, -sin, across, sin, cos, down], dim=1).unflatten(1, (2, 3))
    with torch.autocast(planes.device.type, enabled=False):  # bf16 cannot tell 224 positions apart
        grid = F.affine_grid(warp, list(planes.shape), align_corners=False)
        return F.grid_sample(planes, grid, align_corners=False)
