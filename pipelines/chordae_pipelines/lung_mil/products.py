"""The one large product of a head: each member's features times its weights.

On a CPU, torch gives fp32 products to MKL, which leaves AVX-512 unused unless the processor is Intel's.
oneDNN uses it on all, and is then twice as fast.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

_HAS_AVX512 = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"
_LEAST_MULTIPLICATIONS = 2**21  # of one member, to repay a call of its own


def stacked_product(rows: Tensor, weight: Tensor) -> Tensor:
    """(members, rows, inputs) @ (members, inputs, outputs)"""
    if (
        _HAS_AVX512
        and not torch.compiler.is_compiling()  # nor exporting
        and (rows.device.type, rows.dtype, weight.dtype) == ("cpu", torch.float32, torch.float32)
        and rows.shape[1:].numel() * weight.shape[-1] >= _LEAST_MULTIPLICATIONS
    ):
        return _OneDnnProduct.apply(rows, weight)
    return rows @ weight


class _OneDnnProduct(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: Tensor, weight: Tensor) -> Tensor:
        context.save_for_backward(rows, weight)
        return _product(rows, weight)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor]:
        rows, weight = context.saved_tensors
        of_rows = _product(gradient, weight.mT) if context.needs_input_grad[0] else None
        # As (g' x)', since oneDNN would copy x to transpose it, and x is the largest.
        return of_rows, _transposed(_product(_transposed(gradient), rows))


def _product(left: Tensor, right: Tensor) -> Tensor:
    linear = torch.ops.mkldnn._linear_pointwise.default
    pairs = zip(left.unbind(), right.mT.unbind(), strict=True)
    return torch.stack([linear(a, b, None, "none", [], "") for a, b in pairs])


def _transposed(stack: Tensor) -> Tensor:
    """As `stack.mT.contiguous()`, by the one transposition that torch vectorises."""
    members, rows, columns = stack.shape
    channels_last = stack.contiguous().view(members, 1, 1, -1).permute(0, 3, 1, 2)
    return F.channel_shuffle(channels_last, rows).view(members, columns, rows)
