"""The cores and the memory that this process may use, under `taskset`, in a container or in a batch job."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

_GROUPS, _MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
_CPUS = Path("/sys/devices/system/cpu")
_BYTES_BESIDE_WEIGHTS = 2**30


def usable_cores(*, physical: bool = False) -> int:
    """With `physical`, a core's hardware threads count as one, since they share its arithmetic units."""
    cpus = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(os.cpu_count() or 1)
    allowed = len(set(map(_core_of, cpus)) if physical else cpus)
    quotas = [*_limits("", "cpu.max"), *_limits("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
    return max(1, min([allowed, *(quota // period for quota, period in quotas)]))


def usable_threads(wanted: int) -> int:
    """Threads that share a core spin while they wait for each other, and are far slower than one."""
    return min(wanted, usable_cores())


def usable_memory() -> int:
    """In bytes, whatever is in use at the moment."""
    limits = [*_limits("", "memory.max"), *_limits("memory", "memory.limit_in_bytes")]
    return min([psutil.virtual_memory().total, *(limit for (limit,) in limits)])


def worker_bytes(weight_bytes: int) -> int:
    """For a worker that runs a network. The weights arrive as one copy, and are rearranged into another."""
    return _BYTES_BESIDE_WEIGHTS + 2 * weight_bytes


def _core_of(cpu: int) -> str:
    siblings = _CPUS / f"cpu{cpu}" / "topology" / "thread_siblings_list"
    return siblings.read_text() if siblings.is_file() else str(cpu)


def _limits(controller: str, *files: str) -> Iterator[list[int]]:
    """The numbers in these files, in the process's control group and each above it, where they set a limit.

    Version 2 of control groups names no controller.
    """
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.is_file() else ():
        _, controllers, group = line.split(":", 2)
        own = Path(group.lstrip("/"))
        for folder in (own, *own.parents) if controller in controllers.split(",") else ():
            with suppress(OSError):
                words = " ".join((_GROUPS / controller / folder / file).read_text() for file in files).split()
                if words and words[0].isdecimal():  # and not "max" or -1
                    yield list(map(int, words))
