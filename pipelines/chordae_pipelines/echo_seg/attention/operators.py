"""Local attention. Features are (clips, frames, rows, columns, heads, width); weights end in neighbours.

Two passes make up every operator and every gradient, so memory holds one weight for each neighbour, and
never the neighbour's features.
"""

import math
from types import ModuleType
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from chordae_pipelines.echo_seg.attention import in_graph, on_cpu, on_gpu
from chordae_pipelines.echo_seg.attention.neighbours import OUTSIDE, Window, neighbours


def local_probabilities(query: Tensor, key: Tensor, window: Window) -> Tensor:
    """The softmax over each point's neighbours of the scaled dot products. It is 0 beyond a border."""
    scaled = query.flatten(1, 3) / math.sqrt(query.shape[-1])
    scores = _Products.apply(scaled, key.flatten(1, 3), _table(query, window))
    return scores.softmax(dim=-1).unflatten(1, query.shape[1:4])


def local_softmax(logits: Tensor, window: Window) -> Tensor:
    outside = (_table(logits, window) == OUTSIDE).view(*logits.shape[1:4], 1, -1)
    return logits.masked_fill(outside, -math.inf).softmax(dim=-1)


def local_mix(weights: Tensor, value: Tensor, window: Window) -> Tensor:
    return _Mix.apply(weights.flatten(1, 3), value.flatten(1, 3), _table(value, window)).view(value.shape)


def local_attention(query: Tensor, key: Tensor, value: Tensor, window: Window) -> Tensor:
    return local_mix(local_probabilities(query, key, window), value, window)


def _table(features: Tensor, window: Window) -> Tensor:
    extent = tuple(features.shape[1:4])
    if torch.compiler.is_exporting():  # a graph makes its own, for any number of frames
        return neighbours.__wrapped__(window, extent, features.device).long()
    return neighbours(window, extent, features.device)


def _passes(table: Tensor) -> ModuleType:
    if torch.compiler.is_exporting():
        return in_graph
    return on_gpu if table.is_cuda else on_cpu


class _Products(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, query: Tensor, key: Tensor, table: Tensor) -> Tensor:
        context.save_for_backward(query, key, table)
        return _passes(table).products(query, key, table, -math.inf)

    @staticmethod
    @once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        query, key, table = context.saved_tensors
        mix = _passes(table).mix
        return mix(gradient, key, table, False), mix(gradient, query, table, True), None


class _Mix(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, weights: Tensor, value: Tensor, table: Tensor) -> Tensor:
        context.save_for_backward(weights, value, table)
        return _passes(table).mix(weights, value, table, False)

    @staticmethod
    @once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        weights, value, table = context.saved_tensors
        passes = _passes(table)
        return passes.products(gradient, value, table, 0.0), passes.mix(weights, gradient, table, True), None
