"""Layers that hold one set of weights for each member of an ensemble, and run them all in one pass."""

from collections.abc import Sequence

import torch
from torch import Generator, Tensor, nn


class StackedLinear(nn.Module):
    """Each member is drawn from its own generator, so it starts the same whichever others are beside it."""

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
        rows = x.flatten(1, -2)
        y = rows @ self.weight if self.bias is None else torch.baddbmm(self.bias, rows, self.weight)
        return y.unflatten(1, x.shape[1:-1])
