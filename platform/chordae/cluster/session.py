"""The only way in which chordae starts or joins Ray."""

import os
import secrets
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest.mock import patch

from chordae.cluster.local_ray import WarmUp, local_ray
from chordae.core.device import SETTING, device_setting
from chordae.core.environment import NO_TELEMETRY, in_job, variables
from chordae.core.errors import ClusterError, InputError
from chordae.core.garbage import collect_seldom
from chordae.core.privacy import umask
from chordae.core.shared_storage import on_cluster

# By default glibc returns each large tensor to the kernel, which must zero it again for the next one.
# It does so whatever its thresholds for a thread with an arena of its own, as the loader would have.
REUSE_MEMORY = {
    "MALLOC_MMAP_THRESHOLD_": str(2**28),
    "MALLOC_TRIM_THRESHOLD_": str(2**29),
    "MALLOC_ARENA_MAX": "1",
}
_ALWAYS = NO_TELEMETRY | {
    "RAY_CHDIR_TO_TRIAL_DIR": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    # The end of a training is noticed at the next of these checks, 2 s apart by default.
    "RAY_TRAIN_HEALTH_CHECK_INTERVAL_S": "0.2",
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
}
_LOCAL = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # keeps Ray on loopback
    # Workers that Ray starts ahead of need lack the workers' environment, and would never be used.
    "RAY_enable_worker_prestart": "0",
    "RAY_prestart_worker_first_driver": "0",
    # Nobody takes this machine away, and each watcher is one more process that imports Ray Train.
    "RAY_TRAIN_ENABLE_PREEMPTION_WATCHER": "0",
}
_HIDDEN_GPUS = {"RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "1"}  # from a worker that asked for none
_WORKERS = NO_TELEMETRY | REUSE_MEMORY | _HIDDEN_GPUS
_TOKEN = secrets.token_hex(32)  # Ray remembers the first that a process gives it


@dataclass
class _Holder:
    """Keeps a session open past the end of the block that began it."""

    stack: ExitStack
    warm_up: WarmUp
    least_cpus: int
    early: Callable[[], str] | None = None  # waits for the address of a Ray that was started early

    def start_locally(self) -> Callable[[], str]:
        started = local_ray(
            _settings(local=True), _worker_variables(local=True), self.warm_up, self.least_cpus
        )
        return self.stack.enter_context(started)

    def local_address(self) -> str:
        if self.early:
            with suppress(ClusterError):  # Ray gives up on a machine that is busy for half a minute
                return self.early()
        return self.start_locally()()


_holders: list[_Holder] = []


@contextmanager
def reusing_ray(warm_up: WarmUp = tuple, least_cpus: int = 1) -> Iterator[None]:
    """Every session within shares the first one's start-up. Where there is none, Ray never starts.

    A local Ray calls `warm_up` once, in the process that its workers are forked from. It counts
    the usable cores, or `least_cpus`, so that studies that run side by side need not queue.
    """
    with ExitStack() as stack:
        _holders.append(_Holder(stack, warm_up, least_cpus))
        stack.callback(_holders.pop)
        yield


def start_ray_early() -> None:
    """Within `reusing_ray`, where a session is likely to follow. It returns at once."""
    if not (on_cluster() or _holders[0].early):
        _holders[0].early = _holders[0].start_locally()


@contextmanager
def ray_session() -> Iterator[None]:
    """Join the cluster at `RAY_ADDRESS`, or start a private one on loopback. Sessions may nest."""
    import ray

    with reusing_ray():
        if not ray.is_initialized():
            _connect(_holders[0])
        yield


def start_worker() -> None:
    os.umask(int(os.environ["CHORDAE_UMASK"]))  # a cluster's own would be that of whoever started Ray
    collect_seldom()


def _connect(holder: _Holder) -> None:
    import ray

    cluster = os.environ.get("RAY_ADDRESS")
    if cluster and "://" in cluster:
        raise InputError(
            "RAY_ADDRESS joins a cluster from one of its own nodes, as `auto` or HOST:6379. "
            "From elsewhere, unset it and use `chordae submit --address URL`."
        )
    address = cluster or holder.local_address()
    holder.stack.enter_context(_configured(local=not cluster))
    holder.stack.callback(ray.shutdown)
    workers = {
        "env_vars": _worker_variables(local=not cluster),
        "worker_process_setup_hook": "chordae.cluster.session.start_worker",
    }
    ray.init(address, runtime_env=workers)


@contextmanager
def _configured(*, local: bool) -> Iterator[None]:
    from ray._private import ray_constants

    # Ray read two of these when it was imported, maybe by the host program.
    read: dict[str, Any] = {"RAY_ENABLE_UV_RUN_RUNTIME_ENV": False} | (
        {"ENABLE_RAY_CLUSTER": False} if local else {}
    )
    with variables(_settings(local=local)), patch.multiple(ray_constants, **read):
        yield


def _settings(*, local: bool) -> dict[str, str]:
    return _ALWAYS | (_LOCAL | {"RAY_AUTH_TOKEN": os.environ.get("RAY_AUTH_TOKEN", _TOKEN)} if local else {})


def _worker_variables(*, local: bool) -> dict[str, str]:
    device = {} if in_job() else {SETTING: device_setting()}  # Ray refuses a variable that its job has too
    everywhere = _WORKERS | device | {"CHORDAE_UMASK": str(umask())}
    if not local:
        home = {"HOME": folder} if (folder := os.environ.get("CHORDAE_WORKER_HOME")) else {}
        return everywhere | home | {"RAY_ADDRESS": os.environ["RAY_ADDRESS"]}
    loopback = "lo0" if os.uname().sysname == "Darwin" else "lo"
    # Workers get the real home back, for the user's caches and credentials.
    return everywhere | {
        "HOME": str(Path.home()),
        "GLOO_SOCKET_IFNAME": loopback,
        "NCCL_SOCKET_IFNAME": loopback,
    }
