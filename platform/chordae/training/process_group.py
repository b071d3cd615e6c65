"""The workers' torch process group.

Ray Train's own listens on every interface and asks DNS about its clients, so the workers of a local run
meet through a file instead. On a cluster it would use the address of the host's name, often loopback.
"""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil
import ray.train
import torch
from ray.train.collective import broadcast_from_rank_zero
from ray.train.torch import get_device
from torch import distributed


@contextmanager
def process_group(on_cluster: bool) -> Iterator[None]:
    context, device = ray.train.get_context(), get_device()
    rank, size = context.get_world_rank(), context.get_world_size()
    # DeepSpeed reads these, and takes LOCAL_RANK for the index of its GPU.
    os.environ.update(RANK=str(rank), WORLD_SIZE=str(size), LOCAL_RANK=str(device.index or 0))
    os.environ["DS_ACCELERATOR"] = device.type
    if device.type == "cuda":
        torch.cuda.set_device(device)
    with tempfile.TemporaryDirectory() as folder:
        if on_cluster:
            store: distributed.Store = _over_the_network(rank, size)
        else:
            store = distributed.FileStore(broadcast_from_rank_zero(str(Path(folder, "rendezvous"))), size)
        backend = "nccl" if device.type == "cuda" else "gloo"
        distributed.init_process_group(backend, store=store, rank=rank, world_size=size)
        yield
        distributed.barrier()  # rank 0 is about to remove the store
        distributed.destroy_process_group()


def _over_the_network(rank: int, size: int) -> distributed.TCPStore:
    address = ray.util.get_node_ip_address()
    for interface, owned in psutil.net_if_addrs().items():
        if address in (each.address for each in owned):
            os.environ.setdefault("GLOO_SOCKET_IFNAME", interface)
    if rank == 0:
        store = distributed.TCPStore(address, 0, size, is_master=True, wait_for_workers=False)
        broadcast_from_rank_zero((address, store.port))
        return store
    address, port = broadcast_from_rank_zero(None)
    return distributed.TCPStore(address, port, size)
