"""On a short clip, launching CISR-Net's kernels takes longer than running them. A CUDA graph spares that."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from chordae_pipelines.echo_seg.model import CISRNet

_MOST_FRAMES = 24  # beyond which the GPU is the slower side
_BEFORE_CAPTURE = 8


@contextmanager
def replaying(ensemble: nn.Module) -> Iterator[None]:
    """For scoring, during which the weights must stay where they are."""
    networks = [module for module in ensemble.modules() if isinstance(module, CISRNet)]
    for network in networks:
        network.forward = _Replayed(network.forward)  # type: ignore[method-assign, assignment]
    try:
        yield
    finally:
        for network in networks:
            del network.forward


class _Replayed:
    """It captures a length of clip once that has come often enough to repay it."""

    def __init__(self, function: Callable[[Tensor], Tensor]) -> None:
        self._function, self._seen = function, Counter[torch.Size]()
        self._graphs: dict[torch.Size, tuple[torch.cuda.CUDAGraph, Tensor, Tensor]] = {}
        self._memory: Any = None  # which the graphs share, since they run in turn

    @torch.no_grad()
    def __call__(self, clip: Tensor) -> Tensor:
        if clip.shape in self._graphs:
            graph, given, result = self._graphs[clip.shape]
            given.copy_(clip)
            graph.replay()
            return result.clone()
        result = self._function(clip)  # which compiles and caches whatever a capture needs
        self._seen[clip.shape] += 1
        if clip.is_cuda and clip.shape[1] <= _MOST_FRAMES and self._seen[clip.shape] == _BEFORE_CAPTURE:
            self._capture(clip.clone())
        return result

    def _capture(self, given: Tensor) -> None:
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, self._memory, capture_error_mode="thread_local"):
            result = self._function(given)
        self._graphs[given.shape], self._memory = (graph, given, result), graph.pool()
