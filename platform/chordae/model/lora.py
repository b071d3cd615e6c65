"""LoRA (Hu et al., ICLR 2022): a frozen weight plus a learnt update of low rank.

It is a parametrization of the weight, so it also reaches code that reads a weight without calling its module.
"""

import re
from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

_ADAPTED = (nn.Linear, nn.Conv1d, nn.Conv2d, nn.Conv3d, nn.MultiheadAttention)
_FROZEN_WEIGHT = re.compile(r"parametrizations\.(\w+)\.original$")


class LowRankUpdate(nn.Module):
    """W + BA, with a kernel taken as a matrix of (outputs, all else). B starts at zero."""

    def __init__(self, weight: Tensor, rank: int) -> None:
        super().__init__()
        outputs, inputs = weight.flatten(1).shape
        rank = min(rank, outputs, inputs)
        self.a = nn.Parameter(torch.randn(rank, inputs) / inputs**0.5)
        self.b = nn.Parameter(torch.zeros(outputs, rank))

    def forward(self, weight: Tensor) -> Tensor:
        return weight + (self.b @ self.a).view(weight.shape)


def add_lora(network: nn.Module, rank: int) -> None:
    for module in [each for each in network.modules() if isinstance(each, _ADAPTED)]:
        for name, weight in list(module.named_parameters(recurse=False)):
            if name.endswith("weight"):
                parametrize.register_parametrization(module, name, LowRankUpdate(weight, rank))
                # torch forbids pickling the class that it has just made, but Ray's pickler can do it.
                type(module).__getstate__ = object.__getstate__  # type: ignore[method-assign]


def with_updates(network: nn.Module, weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """From the weights of this network as it was before `add_lora`, to its state now."""
    state = network.state_dict()
    renamed = {_FROZEN_WEIGHT.sub(r"\1", name): name for name in state}
    updates = {
        f"{path}.{name}": tensor
        for path, module in network.named_modules()
        if isinstance(module, LowRankUpdate)
        for name, tensor in module.state_dict().items()
    }
    return updates | {renamed.get(name, name): tensor for name, tensor in weights.items()}


def plain_names(state: Mapping[str, Tensor]) -> dict[str, str]:
    """By its name before `add_lora`, each name of this state that is not an update's."""
    updates = update_shapes(state)
    return {
        _FROZEN_WEIGHT.sub(r"\1", name) if _factors(name)[0] in updates else name: name
        for name in state
        if name not in updates
    }


def update_shapes(state: Mapping[str, Tensor]) -> dict[str, torch.Size]:
    names = (factor for name in filter(_FROZEN_WEIGHT.search, state) for factor in _factors(name))
    return {name: state[name].shape for name in names if name in state}


def merged(state: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """The state of a network without LoRA that computes the same."""
    weights = {}
    for plain, name in plain_names(state).items():
        weight, (a, b) = state[name], _factors(name)
        weights[plain] = weight if plain == name else weight + (state[b] @ state[a]).view(weight.shape)
    return weights


def _factors(frozen_weight: str) -> tuple[str, str]:
    path = frozen_weight.removesuffix("original")
    return f"{path}0.a", f"{path}0.b"
