"""The optimiser, and which parameters it decays and at what share of the learning rate."""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate

import torch
from torch import nn

from chordae.model.recipe import Training
from chordae.model.separate_members import member_of


def optimiser_for(network: nn.Module, settings: Training) -> torch.optim.Optimizer:
    """It works element by element, so that members trained together do not affect one another."""
    groups = defaultdict(list)
    for name, parameter in network.named_parameters():
        if parameter.requires_grad:
            decays = settings.decay_norms_and_biases or not _is_norm_or_bias(network, name)
            groups[_rate_factor(network, name), settings.weight_decay * decays].append(parameter)
    kind = torch.optim.AdamW if settings.optimiser == "adamw" else torch.optim.Adam
    described = [
        {"params": parameters, "rate_factor": factor, "weight_decay": decay}
        for (factor, decay), parameters in groups.items()
    ]
    set_rate(optimiser := kind(described, fused=True), settings.learning_rate)
    return optimiser


def set_rate(optimiser: torch.optim.Optimizer, rate: float) -> None:
    for group in optimiser.param_groups:
        group["lr"] = rate * group["rate_factor"]


def _rate_factor(network: nn.Module, name: str) -> float:
    """The product of the `rate_factor` attributes of all modules above a parameter."""
    return math.prod(float(getattr(module, "rate_factor", 1)) for module in _modules_above(network, name))


def _is_norm_or_bias(network: nn.Module, name: str) -> bool:
    *_, module = _modules_above(network, name)
    axes = network.get_parameter(name).ndim - (member_of(name) is None)  # a stack's first is the member
    return axes <= 1 or name.endswith("bias") or "Norm" in type(module).__name__


def _modules_above(network: nn.Module, name: str) -> Iterator[nn.Module]:
    return accumulate(name.split(".")[:-1], nn.Module.get_submodule, initial=network)
