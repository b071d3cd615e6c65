"""The passes of `on_cpu` as gathers, which torch.compile fuses with their sums so that none is stored."""

from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor

from chordae.core.console import complain

_failures: list[str] = []  # of torch.compile, which is then not tried again


def gathered_products(a: Tensor, b: Tensor, table: Tensor, outside: float) -> Tensor:
    around = b[:, table.clamp(min=0)].transpose(2, 3)  # (clips, points, heads, neighbours, width)
    return (a[..., None, :].float() * around).sum(dim=-1).masked_fill(table[:, None] < 0, outside)


def gathered_mix(weights: Tensor, values: Tensor, table: Tensor, transposed: bool) -> Tensor:
    others = table.clamp(min=0)
    if transposed:
        opposite = torch.arange(table.shape[1], device=table.device).flip(0)
        weights = weights.transpose(2, 3)[:, others, opposite].transpose(2, 3)
    weights = weights.float().masked_fill(table[:, None] < 0, 0)
    return (weights[..., None] * values[:, others].transpose(2, 3)).sum(dim=3).to(values.dtype)


def products(a: Tensor, b: Tensor, table: Tensor, outside: float) -> Tensor:
    return _fused(gathered_products, a, b, table, outside)


def mix(weights: Tensor, values: Tensor, table: Tensor, transposed: bool) -> Tensor:
    return _fused(gathered_mix, weights, values, table, transposed)


def _fused(function: Callable[..., Tensor], a: Tensor, b: Tensor, table: Tensor, setting: object) -> Tensor:
    """One kernel for each kind of layer, whatever the number and length of the clips."""
    a, b = a.detach().contiguous(), b.detach().contiguous()
    for tensor, axes in ((a, [0, 1]), (b, [0, 1]), (table, [0])):
        torch._dynamo.maybe_mark_dynamic(tensor, axes)
    with torch._dynamo.config.patch(recompile_limit=256), torch.autocast(a.device.type, enabled=False):
        if not _failures:
            try:
                return _compiled(function)(a, b, table, setting)
            except torch._dynamo.exc.TorchDynamoException as error:  # as without a C compiler, or Triton
                _failures.append(str(error).strip().splitlines()[0])
                complain(f"warning: attention is slower, and takes more memory, uncompiled: {_failures[0]}")
        return function(a, b, table, setting)


@cache
def _compiled(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return torch.compile(function, fullgraph=True, dynamic=False)
