"""Whether the cluster can ever meet a request. Ray itself would wait for ever."""

import _thread
import math
import os
import re
import signal
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from threading import Event, Thread, current_thread, main_thread

import ray

from chordae.core.device import device_setting
from chordae.core.errors import ClusterError, InputError
from chordae.core.resources import usable_threads
from chordae.core.shared_storage import on_cluster

Resources = Mapping[str, float]
NodeGroups = list[tuple[Resources, float]]  # each kind of node, and how many there can be

# Seconds in which a lost node may come back, and in which an autoscaler must find its nodes.
GRACE, AUTOSCALER_GRACE = 30, 1800
_GROUP = re.compile(r" *(\d+) x CPU=(\d+),GPU=(\d+),GB=(\d+) *")


def living_nodes() -> NodeGroups:
    return [(node["Resources"], 1) for node in ray.nodes() if node["Alive"]]


def autoscaled_nodes() -> NodeGroups:
    """The most workers that an autoscaler may start. Ray tells a driver nothing of its limits."""
    stated = os.environ.get("CHORDAE_AUTOSCALE")
    groups = [_GROUP.fullmatch(group) for group in stated.split(";")] if stated else []
    if not all(groups):
        raise InputError("CHORDAE_AUTOSCALE must read as `8 x CPU=8,GPU=1,GB=48`, with `;` between groups.")
    sizes = (map(int, group.groups()) for group in groups if group)
    return [({"CPU": cpus, "GPU": gpus, "memory": gb * 1e9}, count) for count, cpus, gpus, gb in sizes]


def possible_nodes() -> NodeGroups:
    return autoscaled_nodes() or living_nodes()


def workers_that_fit(each: Resources, nodes: NodeGroups) -> float:
    """How many such workers fit. A worker cannot span nodes, nor a share of a GPU two GPUs."""

    def fitting(has: float, wanted: float) -> float:
        return has * math.floor(1 / wanted) if wanted < 1 else has // wanted

    on_one = (
        (min(fitting(node.get(kind, 0), wanted) for kind, wanted in each.items() if wanted), count)
        for node, count in nodes
    )
    return sum(workers * count for workers, count in on_one if workers)


def cpus_for(threads: int) -> int:
    """A cluster's nodes may have more cores than this one."""
    return threads if on_cluster() or autoscaled_nodes() else usable_threads(threads)


def gpus_or_default(stated: float | None) -> float:
    if device_setting() == "cpu":
        return 0
    wanted = device_setting() == "cuda" or workers_that_fit({"GPU": 1}, possible_nodes()) > 0
    return float(wanted) if stated is None else stated


@contextmanager
def requiring_capacity(each: Resources, count: int, asked_by: str) -> Iterator[None]:
    """Refuse what can never fit, and interrupt the block if the cluster stays too small for it."""
    if reason := _why_too_small(each, count, possible_nodes()):
        raise InputError(f"{asked_by}: {reason}.")
    finished, lost = Event(), list[str]()
    grace, cause = (
        (AUTOSCALER_GRACE, "the autoscaler found too few nodes")
        if autoscaled_nodes()
        else (GRACE, "a node was lost")
    )

    def watch() -> None:
        last_met = time.monotonic()
        while not finished.wait(2):
            if not (reason := _why_too_small(each, count, living_nodes())):
                last_met = time.monotonic()
            elif time.monotonic() - last_met > grace:
                lost.append(reason)
                _thread.interrupt_main()
                return

    watcher = Thread(target=watch, daemon=True)
    watcher.start()
    try:
        with _interruptible():
            yield
    except KeyboardInterrupt:
        if not lost:
            raise
        raise ClusterError(
            f"{cause}: {lost[0]}. Mend that and run the same command again, which resumes."
        ) from None
    finally:
        finished.set()
        watcher.join(5)


@contextmanager
def _interruptible() -> Iterator[None]:
    """A process that was started in the background ignores SIGINT, and so `interrupt_main` too."""
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN or current_thread() is not main_thread():
        yield
        return
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)


def _why_too_small(each: Resources, count: int, nodes: NodeGroups) -> str | None:
    if (room := workers_that_fit(each, nodes)) >= count:
        return None
    size = " and ".join(f"{amount:g} {kind}" for kind, amount in each.items() if amount)
    return f"this needs {count} x {size}, and the cluster has room for {room:g}"
