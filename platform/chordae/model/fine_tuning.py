"""Decides what a pretrained network learns, and how fast."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from chordae.core.errors import InputError
from chordae.encoders.encoder import UnusableEncoderError, load_strictly
from chordae.encoders.layers import first_of_last, layers_of
from chordae.model.fine_tuning_params import FineTuning
from chordae.model.lora import add_lora, with_updates


def fine_tune(network: nn.Module, params: FineTuning, *, learn_statistics: bool = False) -> None:
    """Freezes, adds LoRA and sets each layer's `rate_factor`, in place.

    The network stays in evaluation mode, with its pretrained batch statistics and no dropout, so that no
    input's features depend on another's. With `learn_statistics`, only what is frozen does.
    """
    layers = layers_of(network)
    try:
        first = first_of_last(layers, params.last_layers or len(layers) - 1) if params.tunes else len(layers)
    except UnusableEncoderError as error:
        raise InputError(f"The encoder cannot be fine-tuned: {error}.") from None
    network.requires_grad_(params.tuning == "all")
    # Factors multiply. The network's own is the stem's, and so that of a class token, which is in no layer.
    network.rate_factor = params.last_layer_rate * params.layer_decay ** (len(layers) - 1)  # type: ignore[assignment]
    for depth, names in enumerate(layers):
        for module in map(network.get_submodule, names):
            module.rate_factor = params.layer_decay**-depth  # type: ignore[assignment]
            if depth >= first and params.tuning == "lora":
                add_lora(module, params.lora_rank)
            elif depth >= first or params.tuning == "all":
                module.requires_grad_()
                continue
            _hold_in_evaluation(module)
    if not learn_statistics:
        _hold_in_evaluation(network)


def load_pretrained(network: nn.Module, weights: Mapping[str, Tensor]) -> None:
    """Copies a state from before `fine_tune`. Raises `UnusableEncoderError` unless all keys match."""
    load_strictly(network, with_updates(network, weights), copy=True)


def prune(network: Any, stages: Sequence[int]) -> None:
    """Drops what follows these stages of a timm network. `pruned` then names the weights that have gone."""
    whole = set(network.state_dict())
    network.prune_intermediate_layers(stages, prune_norm=True)
    network.pruned = whole - set(network.state_dict())


def share_frozen_weights(ensemble: nn.Module) -> None:
    """Members whose frozen weights are equal hold them once, in memory and in checkpoints."""
    first: dict[str, Tensor] = {}
    for name, parameter in ensemble.named_parameters():
        if not parameter.requires_grad:
            other = first.setdefault(re.sub(r"\bmembers\.\d+", "", name), parameter)
            if torch.equal(parameter, other):
                parameter.data = other.data


def _hold_in_evaluation(module: nn.Module) -> None:
    module.train = partial(_evaluate, module)  # type: ignore[method-assign]
    module.eval()


def _evaluate(module: nn.Module, mode: bool = True) -> nn.Module:
    return type(module).train(module, False)
