"""Lends a network to the GPU, where there is one."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

import torch
from torch import nn

Network = TypeVar("Network", bound=nn.Module)


@contextmanager
def on_best_device(network: Network) -> Iterator[Network]:
    try:
        yield network.to("cuda" if torch.cuda.is_available() else "cpu").eval()
    finally:
        network.cpu()
