"""A copy of a frozen encoder that runs faster: folded batch norms, channels last, Winograd convolutions."""

import copy
from functools import lru_cache

import torch
from torch import nn

from chordae.encoders.encoder import Encoder, Network
from chordae.features.params import Precision
from chordae.features.winograd import WinogradConv, suits_winograd


@lru_cache(maxsize=1)
def optimised_for_inference(encoder: Encoder, size: int, precision: Precision, device: str) -> Network:
    # A copy that shares the weights' memory: the encoder itself must stay as its identity says.
    shared = {id(each): nn.Parameter(each.data, requires_grad=False) for each in encoder.model.parameters()}
    model = copy.deepcopy(encoder.model, shared)
    with torch.random.fork_rng(devices=[]):
        model.adapt_to(size)
    model.fold_batch_norms()
    for name, layer in list(model.named_modules()):
        if isinstance(layer, nn.Conv2d):
            layer.weight.data = layer.weight.contiguous(memory_format=torch.channels_last)
            if (device, precision) == ("cpu", "fp32") and suits_winograd(layer):
                model.set_submodule(name, WinogradConv(layer))
    return model.to(device)
