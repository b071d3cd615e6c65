"""The cores and the memory that this process may use, under `taskset`, in a container or in a batch job."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

_GROUPS, _MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def usable_cores() -> int:
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quotas = [*_limits("", "cpu.max"), *_limits("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
    return max(1, min([allowed, *(quota // period for quota, period in quotas)]))


def usable_memory() -> int:
    """In bytes, whatever is in use at the moment."""
    limits = [*_limits("", "memory.max"), *_limits("memory", "memory.limit_in_bytes")]
    return min([psutil.virtual_memory().total, *(limit for (limit,) in limits)])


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
