"""N(m): which points lie in each point's window."""

from dataclasses import dataclass
from functools import lru_cache
from math import prod

import torch
from torch import Tensor

Extent = tuple[int, int, int]  # frames, rows, columns
OUTSIDE = -1


@dataclass(frozen=True)
class Window:
    """Always centred. At a border it is cut off, not shifted, so a neighbour's number is its displacement."""

    sides: Extent
    dilation: Extent = (1, 1, 1)

    @property
    def size(self) -> int:
        return prod(self.sides)

    @property
    def reach(self) -> int:
        """In frames, either way."""
        return self.sides[0] // 2 * self.dilation[0]


@lru_cache(32)
def neighbours(window: Window, extent: Extent, device: torch.device) -> Tensor:
    """Int32 (points, window.size): each neighbour's position in the flattened clip, or OUTSIDE.

    Columns j and -1 - j are opposite displacements.
    """
    with torch.inference_mode(False):  # a later training step may keep it for its backward pass
        points = torch.cartesian_prod(*map(torch.arange, extent))
        steps = (
            step * (torch.arange(side) - side // 2)
            for side, step in zip(window.sides, window.dilation, strict=True)
        )
        places = points[:, None] + torch.cartesian_prod(*steps)
        inside = ((places >= 0) & (places < torch.tensor(extent))).all(dim=-1)
        flat = (places[..., 0] * extent[1] + places[..., 1]) * extent[2] + places[..., 2]
        return flat.where(inside, OUTSIDE).to(device, torch.int32)
