"""A copy of a frozen encoder that runs faster: folded batch norms, and packed or Winograd convolutions."""

from collections.abc import Callable
from functools import lru_cache, partial
from threading import Lock
from weakref import WeakKeyDictionary

import torch
from torch import nn

from chordae.encoders.encoder import Encoder, Network
from chordae.encoders.layers import sharing_weights
from chordae.features.packed_convolution import PackedConv, suits_packing
from chordae.features.params import Precision
from chordae.features.winograd import WinogradConv, suits_winograd

# Each encoder's latest copy, for as long as the encoder lives.
_COPIES: WeakKeyDictionary[Encoder, Callable[[int, Precision, str], Network]] = WeakKeyDictionary()
_RANDOM_STATE = Lock()


def optimised_for_inference(encoder: Encoder, size: int, precision: Precision, device: str) -> Network:
    if encoder not in _COPIES:
        _COPIES[encoder] = lru_cache(maxsize=1)(partial(_optimised, encoder.model))
    return _COPIES[encoder](size, precision, device)


def _optimised(network: Network, size: int, precision: Precision, device: str) -> Network:
    model = sharing_weights(network)  # the encoder itself must stay as its identity says
    with _RANDOM_STATE, torch.random.fork_rng(devices=[]):
        model.adapt_to(size)
    model.fold_batch_norms()
    for name, layer in list(model.named_modules()):
        if not isinstance(layer, nn.Conv2d):
            continue
        if (device, precision) == ("cpu", "fp32") and suits_winograd(layer):
            model.set_submodule(name, WinogradConv(layer))
        elif device == "cpu" and suits_packing(layer):
            model.set_submodule(
                name, PackedConv(layer, torch.bfloat16 if precision == "bf16" else torch.float32)
            )
        else:
            layer.weight.data = layer.weight.contiguous(memory_format=torch.channels_last)
    return model.to(device)
