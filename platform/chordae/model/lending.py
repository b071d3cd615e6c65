"""A network lives on the CPU, where it is saved, exported and pickled, and is lent to a GPU to score."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar
from weakref import WeakSet

from chordae.core.device import chosen_device
from chordae.model.method import Batch

if TYPE_CHECKING:  # an exported model scores through this module, with no torch
    from torch import nn

Network = TypeVar("Network", bound="nn.Module")

_loans: list[WeakSet["nn.Module"]] = []  # of each open `keeping_on_device`


@contextmanager
def on_best_device(network: Network) -> Iterator[Network]:
    """In evaluation mode, and in full fp32: cuDNN's default of TF32 would move a score by 1e-3."""
    import torch

    if chosen_device() == "cpu":
        yield network.eval()
        return
    if not (_loans and network in _loans[0]):
        network.to(chosen_device())
    try:
        with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            yield network.eval()
    finally:
        _loans[0].add(network) if _loans else network.cpu()


def on_device(batch: Batch) -> Batch:
    return {name: tensor.to(chosen_device()) for name, tensor in batch.items()}


@contextmanager
def keeping_on_device() -> Iterator[None]:
    """Whatever is lent within is given back only at the end, so its weights move once."""
    _loans.append(WeakSet())
    try:
        yield
    finally:
        for network in _loans.pop():
            network.cpu()
