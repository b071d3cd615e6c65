"""Runs a network on a few inputs at a time, so that training need hold only one chunk's activations."""

from collections.abc import Callable

import torch
from torch import Tensor, distributed
from torch.utils.checkpoint import checkpoint


def in_chunks(
    network: Callable[..., Tensor], inputs: Tensor, *others: Tensor | None, at_once: int, recompute: bool
) -> Tensor:
    """`network(inputs, *others)`, by rows. With `recompute`, the backward pass runs each chunk again."""
    outputs = []
    for rows in _chunks(len(inputs), at_once, inputs.device):
        arguments = [None if each is None else each[rows] for each in (inputs, *others)]
        if recompute:
            # ZeRO-3 empties a parameter between its uses, which the check would take for a change.
            outputs.append(checkpoint(network, *arguments, use_reentrant=False, determinism_check="none"))
        else:
            outputs.append(network(*arguments))
    return torch.cat(outputs)[: len(inputs)]


def _chunks(rows: int, at_once: int, device: torch.device) -> tuple[Tensor, ...]:
    """ZeRO-3 needs every worker to run the network equally often, so one with too few rows repeats some."""
    count = torch.tensor(-(-rows // at_once), device=device)
    if distributed.is_initialized():
        distributed.all_reduce(count, distributed.ReduceOp.MAX)
    return (torch.arange(max(rows, int(count)), device=device) % rows).tensor_split(int(count))
