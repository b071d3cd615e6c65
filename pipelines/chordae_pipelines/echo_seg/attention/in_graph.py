"""The forward passes as gathers, for an exported graph.

Nothing fuses a gather with its sum there, so a window is gathered a few neighbours at a time.
"""

import torch
from torch import Tensor

from chordae_pipelines.echo_seg.attention.on_gpu import gathered_mix, gathered_products

_PARTS = 4


def products(a: Tensor, b: Tensor, table: Tensor, outside: float) -> Tensor:
    return torch.cat([gathered_products(a, b, part, outside) for part in table.chunk(_PARTS, -1)], dim=-1)


def mix(weights: Tensor, values: Tensor, table: Tensor, transposed: bool) -> Tensor:
    parts = zip(weights.chunk(_PARTS, -1), table.chunk(_PARTS, -1), strict=True)
    first, *others = (gathered_mix(some, values, part, transposed) for some, part in parts)
    return sum(others, first)
