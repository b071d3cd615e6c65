"""A bag's instances, h = normalise(x) + E[site], without ever forming them.

The head only multiplies h by a matrix and takes its weighted mean. Both are linear, so they can be done on
the frozen x. No gradient then has to reach a tensor as large as x, which is most of the cost of training.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Generator, Tensor, nn
from torch.nn import functional as F

from chordae_pipelines.lung_mil.products import stacked_product


class Instances(NamedTuple):
    """h = features * scale + codes @ offsets. In fp32 always, since the two terms can nearly cancel."""

    features: Tensor  # (members, cases, recordings, width)
    scale: Tensor  # (members, 1, width)
    codes: Tensor  # (members, cases, recordings, 1 + sites): a one, then the site one-hot
    offsets: Tensor  # (members, 1 + sites, width): the normaliser's shift, then the site embeddings

    def formed(self) -> Tensor:
        """h itself, for a head that may do anything with it."""
        with torch.autocast(self.features.device.type, enabled=False):
            return self.features * self.scale[:, None] + self.codes @ self.offsets[:, None]

    def times(self, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        """h @ weight + bias, for a weight of (members, width, outputs)."""
        with torch.autocast(weight.device.type, enabled=False):
            by_code = self.offsets @ weight
            if bias is not None:  # the first code is a one
                by_code = by_code + F.pad(bias, (0, 0, 0, by_code.shape[1] - 1))
            product = stacked_product(self.features.flatten(1, 2), self.scale.mT * weight)
            product.baddbmm_(self.codes.flatten(1, 2), by_code)
        return product.unflatten(1, self.features.shape[1:3])

    def weighted_sum(self, attention: Tensor) -> Tensor:
        """sum(a h) over recordings: (members, cases, width)."""
        with torch.autocast(attention.device.type, enabled=False):
            a = attention.float()[..., None, :]
            return (a @ self.features).squeeze(-2) * self.scale + (a @ self.codes).squeeze(-2) @ self.offsets


class StackedLinear(nn.Module):
    """Every member's layer in one pass. Each has its own generator, so no other changes how it starts."""

    def __init__(self, generators: Sequence[Generator], inputs: int, outputs: int, bias: bool = True) -> None:
        super().__init__()
        bound = inputs**-0.5
        weights = [
            torch.empty(inputs, outputs).uniform_(-bound, bound, generator=each) for each in generators
        ]
        self.weight = nn.Parameter(torch.stack(weights))
        self.bias = nn.Parameter(torch.zeros(len(generators), 1, outputs)) if bias else None

    def forward(self, x: Tensor) -> Tensor:
        """(members, ..., inputs) -> (members, ..., outputs)"""
        # Transposed, since a product with a single column is several times slower than one with a single row.
        weight, columns = self.weight.mT, x.flatten(1, -2).mT
        y = weight @ columns if self.bias is None else torch.baddbmm(self.bias.mT, weight, columns)
        return y.mT.unflatten(1, x.shape[1:-1])


class InstanceLinear(StackedLinear):
    def forward(self, h: Instances | Tensor) -> Tensor:
        return super().forward(h) if isinstance(h, Tensor) else h.times(self.weight, self.bias)
