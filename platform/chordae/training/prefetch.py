"""Builds batches on another thread, while the network works on earlier ones."""

from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import torch

from chordae.model.method import Batch, Inputs

Request = tuple[np.ndarray] | tuple[np.ndarray, np.ndarray]  # cases and, in training, draws
_AHEAD = 2


def prefetched(inputs: Inputs, requests: Iterable[Request], device: torch.device) -> Generator[Batch]:
    """In order, and on the device. There is one loader, so `inputs` never runs beside itself."""

    def load(request: Request) -> Batch:
        batch = inputs(*request)
        # Only from pinned memory can a copy overlap the GPU's work.
        return {name: each.pin_memory() for name, each in batch.items()} if device.type == "cuda" else batch

    def arrived(loading: Future[Batch]) -> Batch:
        return {name: each.to(device, non_blocking=True) for name, each in loading.result().items()}

    loader, waiting = ThreadPoolExecutor(1, "loader", _start_loader, (device,)), deque[Future[Batch]]()
    try:
        for request in requests:
            waiting.append(loader.submit(load, request))
            if len(waiting) > _AHEAD:
                yield arrived(waiting.popleft())
        while waiting:
            yield arrived(waiting.popleft())
    finally:
        loader.shutdown(cancel_futures=True)


def _start_loader(device: torch.device) -> None:
    if device.index is not None and device.type == "cuda":
        torch.cuda.set_device(device)  # or pinning would start CUDA on the first card
