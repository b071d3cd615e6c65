"""The workers' torch process group.

On a cluster, Ray Train sets it up. Its rendezvous listens on every interface and asks DNS about its
clients, so the workers of a local run meet through a file instead.
"""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import ray.train
from ray.train.backend import Backend
from ray.train.collective import broadcast_from_rank_zero
from ray.train.torch import TorchConfig, get_device
from torch import distributed


class _NoGroupBackend(Backend):
    share_cuda_visible_devices = True


class _NoGroupConfig(TorchConfig):
    @property
    def backend_cls(self) -> type[Backend]:
        return _NoGroupBackend


def torch_config() -> TorchConfig:
    return TorchConfig() if os.environ.get("RAY_ADDRESS") else _NoGroupConfig()


@contextmanager
def process_group() -> Iterator[None]:
    context, device = ray.train.get_context(), get_device()
    rank, size = context.get_world_rank(), context.get_world_size()
    # DeepSpeed reads these, and takes LOCAL_RANK for the index of its GPU.
    os.environ.update(RANK=str(rank), WORLD_SIZE=str(size), LOCAL_RANK=str(device.index or 0))
    os.environ["DS_ACCELERATOR"] = device.type
    if distributed.is_initialized():
        yield
        return
    with tempfile.TemporaryDirectory() as folder:
        store = distributed.FileStore(broadcast_from_rank_zero(str(Path(folder, "rendezvous"))), size)
        backend = "nccl" if device.type == "cuda" else "gloo"
        distributed.init_process_group(backend, store=store, rank=rank, world_size=size)
        yield
        distributed.barrier()  # rank 0 is about to remove the file
        distributed.destroy_process_group()
