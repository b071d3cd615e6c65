"""The layers of any network, and running it before or after a cut between two of them.

A layer is a block, such as a transformer's or a residual one, with whatever lies between it and the next.
This is read from the order in which modules were registered. That is only a convention, so
`require_exact_cut` tries each cut before it is used.
"""

import copy
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import accumulate, chain, pairwise
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from chordae.encoders.encoder import UnusableEncoderError

# Modules by name. The first entry is the stem, which comes before every block and counts as no layer.
Layers = list[list[str]]
Module = TypeVar("Module", bound=nn.Module)

_LISTS = (nn.Sequential, nn.ModuleList)
_LISTS_OF_A_STAGE = ("blocks", "layers", "block_list")
# Modules of transformers that return so many values, of which the first is the activations.
_TUPLES = {"VJEPA2Layer": 1, "ViTMAEEmbeddings": 3}


def layers_of(network: nn.Module) -> Layers:
    parts = dict(_parts(network))
    names = list(parts)
    if blocks := [name for name in names if parts[name]]:
        # A stage's first layer starts with the stage, which may open by downsampling.
        heads = [blocks[0], *(_outermost(block, without=before) for before, block in pairwise(blocks))]
        starts = [next(at for at, name in enumerate(names) if head in _lineage(name)) for head in heads]
    else:  # a plain stack, in which each convolution or linear layer starts a layer
        starts = [at for at, name in enumerate(names) if _has_matrix(network.get_submodule(name))]
    return [names[start:end] for start, end in pairwise([0, *starts, len(names)])]


def first_of_last(layers: Layers, last: int) -> int:
    """Where the last so many layers start."""
    if last >= len(layers):
        raise UnusableEncoderError(f"it has only {len(layers) - 1} layers, so lower model.tuned_layers")
    return len(layers) - last


def run_until(network: nn.Module, name: str, inputs: Tensor) -> Tensor:
    """What the module of this name is given."""
    given = []

    def stop(module: nn.Module, arguments: tuple[Tensor, ...]) -> None:
        given.append(arguments[0].clone())
        if not torch.compiler.is_exporting():  # a trace must run to its end, and drops what it does not need
            raise _ReachedError

    with network.get_submodule(name).register_forward_pre_hook(stop), suppress(_ReachedError):
        network(inputs)
    return given[0]


def keep_last(network: nn.Module, layers: Layers, last: int) -> None:
    """Makes the network take the activations at the cut. What came before passes them on, and has no weights.

    Its own `forward` still runs, so its pooling is kept, and so are the names of the weights that remain.
    """
    first = first_of_last(layers, last)
    skipped = {_outermost(name, without=layers[first][0]) for name in chain(*layers[:first])}
    for module in map(network.get_submodule, skipped):
        module.forward = partial(_pass_on, _TUPLES.get(type(module).__name__))
        for inner in list(module.modules()):
            for name, _ in [*inner.named_parameters(recurse=False), *inner.named_buffers(recurse=False)]:
                delattr(inner, name)
                setattr(inner, name, torch.empty(0))  # transformers asks a weight for its type
            if hasattr(inner, "track_running_stats"):  # or a batch norm would look for its counter in loading
                inner.track_running_stats = False  # type: ignore[assignment]
    for parent in {name.rpartition(".")[0] for name in layers[0]}:
        for name, _ in list((module := network.get_submodule(parent)).named_parameters(recurse=False)):
            setattr(module, name, None)  # as timm's class token, which the activations already hold


@torch.no_grad()
def require_exact_cut(network: nn.Module, last: int, example: Tensor) -> Tensor:
    """Gives the example's activations at the cut, if the last layers make the network's output of them."""
    layers, expected = layers_of(network), network(example.clone())
    start, tail = layers[first_of_last(layers, last)][0], sharing_weights(network)
    try:
        keep_last(tail, layers, last)
        activations = run_until(network, start, example.clone())
        torch.testing.assert_close(tail(activations.clone()), expected, rtol=1e-4, atol=1e-5)
        if len(activations) != len(example):
            raise ValueError("the activations do not have a row for each input")
    except Exception as error:  # code that is given what it was not written for can fail in any way
        raise UnusableEncoderError(
            f"it cannot be cut before {start.removeprefix('backbone.')}, since what follows needs more than "
            "the activations there. Set model.frozen_part to live"
        ) from error
    return activations


def sharing_weights(network: Module) -> Module:
    """A copy whose modules can be changed, though not its weights in place."""
    return copy.deepcopy(network, {id(each): nn.Parameter(each.data, False) for each in network.parameters()})


class _ReachedError(Exception):
    pass


def _pass_on(values: int | None, activations: Tensor, *_: Any, **__: Any) -> Any:
    return (activations, *[None] * (values - 1)) if values else activations


def _parts(module: nn.Module, path: str = "") -> Iterator[tuple[str, bool]]:
    """The modules that make up the whole, in order, and whether each is a block."""
    for name, child in module.named_children():
        inner = list(_parts(child, f"{path}{name}."))
        is_stage = any(isinstance(getattr(child, each, None), _LISTS) for each in _LISTS_OF_A_STAGE)
        if isinstance(child, _LISTS) or is_stage:
            yield from inner
        elif isinstance(module, _LISTS):
            yield path + name, any(map(_has_matrix, child.children()))
        elif any(is_block for _, is_block in inner) or (inner and [*module.children()] == [child]):
            yield from inner  # it holds blocks, or its parent only wraps it
        else:
            yield path + name, False


def _lineage(name: str) -> list[str]:
    """a, a.b and a.b.c, for a.b.c"""
    return list(accumulate(name.split("."), "{}.{}".format))


def _outermost(name: str, *, without: str) -> str:
    """The largest module that holds the first and not the second."""
    return next(each for each in _lineage(name) if each not in _lineage(without))


def _has_matrix(module: nn.Module) -> bool:
    return any(each.ndim > 1 for each in module.parameters())
