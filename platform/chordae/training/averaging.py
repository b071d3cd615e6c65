"""An average of the weights over training, in which later steps count for more.

The weights at time t count as a power of t (Karras et al., CVPR 2024). Unlike an exponential average, this
forgets the untrained weights at once, and one setting suits a training of any length.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import pairwise

import torch
from torch import nn
from torch.nn.modules.batchnorm import _BatchNorm

from chordae.model.method import Batch
from chordae.training.engine import Engine, Weights

_UPDATES = 8  # in an epoch, at most: each copies the network, and neighbouring steps are alike


def update_times(epoch: int, steps: int) -> dict[int, tuple[float, float]]:
    """By the step that an update follows, the epochs done at the update before it and at this one."""
    done = sorted({steps * part // _UPDATES for part in range(_UPDATES + 1)})
    return {end - 1: (epoch + start / steps, epoch + end / steps) for start, end in pairwise(done)}


def update_average(average: Weights, engine: Engine, mean_age: float, before: float, now: float) -> None:
    """`mean_age` is that of the averaged weights, as a share of the training so far."""
    weights, share = engine.weights(), 1 - (before / now) ** (1 / mean_age - 1)
    for name in _averaged_names(engine.network):
        average.setdefault(name, weights[name]).lerp_(weights[name], share)


@contextmanager
def averaged(engine: Engine, average: Weights, batches: Iterable[Batch]) -> Iterator[None]:
    """Lends the average to the network, with its batch statistics measured afresh on any `batches`."""
    if not average:
        yield
        return
    latest = engine.weights()
    engine.load(latest | average)
    _measure_statistics(engine, batches)
    yield
    engine.load(latest)


@torch.no_grad()
def _measure_statistics(engine: Engine, batches: Iterable[Batch]) -> None:
    """As torch's `update_bn`, but a frozen layer keeps its statistics."""
    momenta = {norm: norm.momentum for norm in _learning_norms(engine.network.train()).values()}
    for count, batch in enumerate(batches if momenta else [], start=1):
        for norm in momenta:
            norm.momentum = 1 / count
        engine.forward(batch)
    for norm, momentum in momenta.items():
        norm.momentum = momentum


def _averaged_names(network: nn.Module) -> list[str]:
    learnt = [name for name, each in network.named_parameters(remove_duplicate=False) if each.requires_grad]
    return learnt + [
        f"{name}.running_{part}" for name in _learning_norms(network) for part in ("mean", "var")
    ]


def _learning_norms(network: nn.Module) -> dict[str, _BatchNorm]:
    return {
        name: module
        for name, module in network.named_modules(remove_duplicate=False)
        if isinstance(module, _BatchNorm) and module.training and module.track_running_stats
    }
