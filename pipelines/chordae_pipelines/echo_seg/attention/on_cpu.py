"""The two passes over a window, compiled by numba.

Features are (clips, points, heads, width), and weights (clips, points, heads, neighbours).
"""

import numpy as np
import torch
from numba import njit
from torch import Tensor

# Sums may be reordered, so that they compile to SIMD, but infinities must survive.
_compiled = njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})


def products(a: Tensor, b: Tensor, table: Tensor, outside: float) -> Tensor:
    result = torch.empty((*a.shape[:3], table.shape[1]), dtype=_working(a))
    _products(_array(a), _array(b), table.numpy(), outside, (0,) * a.shape[3], result.numpy())
    return result


def mix(weights: Tensor, values: Tensor, table: Tensor, transposed: bool) -> Tensor:
    result = torch.empty(values.shape, dtype=_working(values))
    _mix(_array(weights), _array(values), table.numpy(), transposed, (0,) * values.shape[3], result.numpy())
    return result.to(values.dtype)


def _working(tensor: Tensor) -> torch.dtype:
    return torch.promote_types(tensor.dtype, torch.float32)


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().to(_working(tensor)).contiguous().numpy()


# A tuple's length is part of its type, so `lanes` makes a head's width a constant that the compiler unrolls.
@_compiled
def _products(
    a: np.ndarray, b: np.ndarray, table: np.ndarray, outside: float, lanes: tuple, out: np.ndarray
) -> None:
    for clip, point in np.ndindex(a.shape[:2]):
        for step, other in enumerate(table[point]):
            for head in range(a.shape[2]):
                total = out.dtype.type(outside if other < 0 else 0)
                if other >= 0:
                    for lane in range(len(lanes)):
                        total += a[clip, point, head, lane] * b[clip, other, head, lane]
                out[clip, point, head, step] = total


@_compiled
def _mix(
    weights: np.ndarray,
    values: np.ndarray,
    table: np.ndarray,
    transposed: bool,
    lanes: tuple,
    out: np.ndarray,
) -> None:
    last, total = table.shape[1] - 1, np.empty(len(lanes), out.dtype)
    for clip, point, head in np.ndindex(values.shape[:3]):
        total[:] = 0
        for step, other in enumerate(table[point]):
            if other >= 0:
                weight = (
                    weights[clip, other, head, last - step]
                    if transposed
                    else weights[clip, point, head, step]
                )
                for lane in range(len(lanes)):
                    total[lane] += weight * values[clip, other, head, lane]
        for lane in range(len(lanes)):
            out[clip, point, head, lane] = total[lane]
