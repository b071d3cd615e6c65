"""One member's part of an ensemble's state, and which of it is learnt, and which is the head."""

import re
from collections.abc import Mapping
from contextlib import ExitStack
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from chordae.model.method import Batch
from chordae.model.separate_members import member_of

_STATISTICS = (".running_mean", ".running_var")
_PRODUCTS = re.compile(r"(?i)mm|mv|dot|linear|conv")  # in the names of autograd's nodes


def member_state(state: Mapping[str, Tensor], member: int) -> dict[str, Tensor]:
    """Views of the tensors, under names that are the same for every member."""
    own = {}
    for name, tensor in state.items():
        if (owner := member_of(name)) is None:
            own[name] = tensor[member] if tensor.ndim else tensor
        elif owner == member:
            own[_shared(name)] = tensor
    return own


def learnt_names(network: nn.Module) -> set[str]:
    """Its parameters, and the statistics that its batch norms gather as they train."""
    statistics = (name for name in network.state_dict() if name.endswith(_STATISTICS))
    return set(map(_shared, [*dict(network.named_parameters(remove_duplicate=False)), *statistics]))


def pruned_names(network: nn.Module) -> set[str]:
    """The weights of an encoder's stages that the network does without."""
    modules = network.named_modules()
    return {_shared(f"{path}.{name}") for path, module in modules for name in vars(module).get("pruned", ())}


@torch.enable_grad()
def inner_scaler_names(network: nn.Module, batch: Batch) -> set[str]:
    """The constants of each module with `is_scaler` whose input depends on weights that learn."""
    found = set[str]()

    def note(path: str, scaler: nn.Module, given: tuple[Tensor, ...]) -> None:
        if given[0].requires_grad:
            found.update(_shared(f"{path}.{name}") for name, _ in scaler.named_buffers())

    with ExitStack() as hooks:
        for path, module in network.named_modules():
            if getattr(module, "is_scaler", False):
                hooks.enter_context(module.register_forward_pre_hook(partial(note, path)))
        network.train()(batch)
    return found


@torch.enable_grad()
def head_names(network: nn.Module, batch: Batch) -> set[str]:
    """The parameters from the last linear layers on, found by walking back from the loss.

    So it needs nothing of a network, which may be a user's own.
    """
    names = {id(parameter): _shared(name) for name, parameter in network.named_parameters()}
    head, visited, nodes = set[str](), set(), [network.train()(batch).loss.grad_fn]
    while nodes:
        if (node := nodes.pop()) is None or node in visited:
            continue
        visited.add(node)
        inputs = [each for each, _ in node.next_functions]
        found = {names[at] for at in map(id, map(_leaf_behind, inputs)) if at in names}
        head |= found
        if not (found and _PRODUCTS.search(node.name())):
            nodes += inputs
    return head


def _leaf_behind(node: Any) -> Tensor | None:
    """Through transposes, casts and the like."""
    while node and len(node.next_functions) == 1:
        node = node.next_functions[0][0]
    return getattr(node, "variable", None)


def _shared(name: str) -> str:
    return name.replace(f"members.{member_of(name)}.", "members.", 1)
