"""Joins Ray Train's workers in a torch process group that listens on the node's own address alone.

Ray's own set-up lets torch open its rendezvous store on every interface, even for a cluster on loopback.
"""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager

import ray.train
from ray.train.backend import Backend
from ray.train.collective import broadcast_from_rank_zero
from ray.train.torch import TorchConfig, get_device
from torch import distributed


class _NoGroupBackend(Backend):
    share_cuda_visible_devices = True


class OwnGroupConfig(TorchConfig):
    @property
    def backend_cls(self) -> type[Backend]:
        return _NoGroupBackend


@contextmanager
def process_group() -> Iterator[None]:
    context, device = ray.train.get_context(), get_device()
    rank, size = context.get_world_rank(), context.get_world_size()
    # DeepSpeed reads these, and takes LOCAL_RANK for the index of its GPU.
    os.environ.update(RANK=str(rank), WORLD_SIZE=str(size), LOCAL_RANK=str(device.index or 0))
    os.environ["DS_ACCELERATOR"] = device.type
    if rank == 0:
        listener = socket.create_server((ray.util.get_node_ip_address(), 0))
        host, port = broadcast_from_rank_zero(listener.getsockname())
        store = distributed.TCPStore(host, port, size, is_master=True, master_listen_fd=listener.detach())
    else:
        host, port = broadcast_from_rank_zero(None)
        store = distributed.TCPStore(host, port, size)
    backend = "nccl" if device.type == "cuda" else "gloo"
    distributed.init_process_group(backend, store=store, rank=rank, world_size=size)
    yield
    distributed.destroy_process_group()
