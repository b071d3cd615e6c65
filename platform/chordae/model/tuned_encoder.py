"""The part of an encoder that training runs: from what the store holds to the encoder's features."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from chordae.encoders.encoder import Encoder, frozen_encoder
from chordae.encoders.layers import keep_last, layers_of, sharing_weights
from chordae.encoders.saving import build_network
from chordae.model.activation_checkpointing import in_chunks
from chordae.model.fine_tuning import fine_tune, load_pretrained
from chordae.model.fine_tuning_params import FineTuning
from chordae.model.lora import merged
from chordae.model.method import Layout

_ENTRY = "chordae.tuned_encoder"  # in a layout
_VALUES_AT_ONCE = 2**20  # 21 pictures of 128 pixels, whose activations in EfficientNet-B0 take 0.6 GB


class TunedEncoder(nn.Module):
    """Maps stored instances (n, ...) to features (n, width). The platform loads its pretrained weights."""

    colours: Tensor | None

    def __init__(self, params: FineTuning, layout: Layout) -> None:
        super().__init__()
        entry = layout[_ENTRY]
        self.width: int = entry["width"]
        self.every_layer_learns = params.last_layers is None
        self.network = network = build_network(entry["architecture"])
        published = {name: each.shape for name, each in network.named_parameters()}
        if entry["size"]:
            network.adapt_to(entry["size"])
        layers, fitted = layers_of(network), dict(network.named_parameters())
        fine_tune(network, params)
        for name, parameter in fitted.items():
            # A resized position embedding could not be merged back, and a mask token is never used.
            if parameter.shape != published.get(name) or name.endswith("mask_token"):
                parameter.requires_grad_(False)
        if entry["last"]:
            keep_last(network, layers, entry["last"])
        colours = torch.tensor(entry["colours"])[..., None, None] if entry["colours"] else None
        self.register_buffer("colours", colours, persistent=False)

    def forward(self, stored: Tensor) -> Tensor:
        if not (self.every_layer_learns and self.training and torch.is_grad_enabled()):
            return self._encode(stored)
        # A step has every member's frames, whose activations in every layer would fill any memory.
        at_once = max(1, _VALUES_AT_ONCE // stored[0].numel())
        return in_chunks(self._encode, stored, at_once=at_once, recompute=True)

    def _encode(self, stored: Tensor) -> Tensor:
        if self.colours is not None:
            stored = (stored - self.colours[0]) / self.colours[1]
        return self.network(stored)

    def merged_into(self, pretrained: Encoder) -> Encoder:
        """The whole encoder with what this part has learnt, frozen again."""
        whole = sharing_weights(pretrained.model)
        state = whole.state_dict(keep_vars=True)
        # What is frozen too, which a warm start may have changed. Only a resized embedding cannot go back.
        for name, tensor in merged(self.network.state_dict()).items():
            if name in state and tensor.shape == state[name].shape:
                state[name].data = tensor.cpu()
        return replace(
            pretrained, model=whole, identity=frozen_encoder(whole, pretrained.preprocessing).identity
        )


@dataclass(frozen=True)
class PretrainedEncoder:
    """What a `TunedEncoder` starts from. It travels with the examinations, so no worker fetches it."""

    layout: Layout
    weights: dict[str, np.ndarray]

    @classmethod
    def of(cls, encoder: Encoder, last: int | None, size: int | None, stored: np.ndarray) -> Self:
        """`size` is that of its pictures, if it takes any. `stored` is any recording's array."""
        network, published = sharing_weights(encoder.model), encoder.preprocessing
        with torch.random.fork_rng(devices=[]), torch.no_grad():
            if size:
                network.adapt_to(size)
            if last:
                keep_last(network, layers_of(network), last)
            width = network(torch.tensor(stored[:1])).shape[1]
        colours = [list(published.mean), list(published.std)] if size and not last else None
        entry = {"architecture": network.architecture, "size": size, "last": last, "colours": colours}
        weights = {name: tensor.numpy() for name, tensor in network.state_dict().items()}
        return cls({_ENTRY: entry | {"width": width}}, weights)

    @property
    def width(self) -> int:
        return self.layout[_ENTRY]["width"]

    def load_into(self, network: nn.Module) -> None:
        weights = {name: torch.tensor(array) for name, array in self.weights.items()}
        for each in tuned_encoders(network):
            load_pretrained(each.network, weights)


def tuned_encoders(network: nn.Module) -> list[TunedEncoder]:
    return [each for each in network.modules() if isinstance(each, TunedEncoder)]
