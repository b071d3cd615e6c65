"""Whether the cluster can ever meet a request. Ray itself would wait for ever."""

import _thread
import math
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from threading import Event, Thread

import ray
from ray._private.state import state

from chordae.errors import ClusterError, InputError

Resources = Mapping[str, float]
Nodes = list[tuple[Resources, float]]  # each kind of node, and how many there can be

GRACE = 30  # seconds in which a lost node may come back


def possible_nodes() -> Nodes:
    """The living nodes or, under an autoscaler, the most that it may start."""
    config = state.get_cluster_config()
    if config and config.node_group_configs:
        groups = config.node_group_configs
        return [(dict(own.resources), math.inf if own.max_count < 0 else own.max_count) for own in groups]
    return [(node["Resources"], 1) for node in ray.nodes() if node["Alive"]]


def room_for(each: Resources, nodes: Nodes) -> float:
    """How many such workers fit. A worker cannot span nodes, nor a share of a GPU two GPUs."""

    def fitting(has: float, wanted: float) -> float:
        return has * math.floor(1 / wanted) if wanted < 1 else has // wanted

    on_one = (
        (min(fitting(node.get(kind, 0), wanted) for kind, wanted in each.items() if wanted), count)
        for node, count in nodes
    )
    return sum(workers * count for workers, count in on_one if workers)


def gpus_or_default(stated: float | None) -> float:
    return float(room_for({"GPU": 1}, possible_nodes()) > 0) if stated is None else stated


@contextmanager
def reserved(each: Resources, count: int, asked_by: str) -> Iterator[None]:
    """Refuse what can never fit, and interrupt the block if the cluster shrinks below it."""
    if shortfall := _shortfall(each, count):
        raise InputError(f"{asked_by}: {shortfall}.")
    finished, lost = Event(), []

    def watch() -> None:
        last_met = time.monotonic()
        while not finished.wait(2):
            if not (shortfall := _shortfall(each, count)):
                last_met = time.monotonic()
            elif time.monotonic() - last_met > GRACE:
                lost.append(shortfall)
                return _thread.interrupt_main()
        return None

    watcher = Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    except KeyboardInterrupt:
        if not lost:
            raise
        raise ClusterError(
            f"a node was lost: {lost[0]}. Restore it and run the same command again, which resumes."
        ) from None
    finally:
        finished.set()
        watcher.join(5)


def _shortfall(each: Resources, count: int) -> str | None:
    if (room := room_for(each, possible_nodes())) >= count:
        return None
    size = " and ".join(f"{amount:g} {kind}" for kind, amount in each.items() if amount)
    return f"this needs {count} x {size}, and the cluster has room for {room:g}"
