"""The only way in which chordae starts or joins Ray."""

import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

from chordae.core.device import chosen_device, workers_setting
from chordae.core.environment import NO_TELEMETRY, variables
from chordae.core.errors import InputError
from chordae.core.garbage import collect_seldom
from chordae.core.privacy import umask

# By default glibc returns each large tensor to the kernel, which must zero it again for the next one.
REUSE_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**28), "MALLOC_TRIM_THRESHOLD_": str(2**29)}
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
_TOKEN = secrets.token_hex(32)  # Ray remembers the first that a process gives it

# Where `reusing_ray` holds a session open past the end of the block that began it.
_holders: list[ExitStack] = []


@contextmanager
def reusing_ray() -> Iterator[None]:
    """Every session within shares the first one's start-up. Where there is none, Ray never starts."""
    with ExitStack() as holder:
        _holders.append(holder)
        holder.callback(_holders.pop)
        yield


@contextmanager
def ray_session() -> Iterator[None]:
    """Join the cluster at `RAY_ADDRESS`, or start a private one on loopback. Sessions may nest."""
    import ray

    if ray.is_initialized():
        yield
        return
    with ExitStack() as stack:
        (_holders[0] if _holders else stack).enter_context(_new_session())
        yield


def start_worker() -> None:
    os.umask(int(os.environ["CHORDAE_UMASK"]))  # a cluster's own would be that of whoever started Ray
    collect_seldom()


@contextmanager
def _new_session() -> Iterator[None]:
    import ray

    address = os.environ.get("RAY_ADDRESS")
    with _configured(local=not address), tempfile.TemporaryDirectory(prefix="ray-") as scratch:
        try:
            if address:
                _join(address)
            else:
                _start_local(Path(scratch))
            yield
        finally:
            ray.shutdown()


@contextmanager
def _configured(*, local: bool) -> Iterator[None]:
    from ray._private import ray_constants

    settings = _ALWAYS | (
        _LOCAL | {"RAY_AUTH_TOKEN": os.environ.get("RAY_AUTH_TOKEN", _TOKEN)} if local else {}
    )
    # Ray read two of these when it was imported, maybe by the host program.
    read: dict[str, Any] = {"RAY_ENABLE_UV_RUN_RUNTIME_ENV": False} | (
        {"ENABLE_RAY_CLUSTER": False} if local else {}
    )
    with variables(settings), patch.multiple(ray_constants, **read):
        yield


def _join(address: str) -> None:
    import ray

    if "://" in address:
        raise InputError(
            "RAY_ADDRESS joins a cluster from one of its own nodes, as `auto` or HOST:6379. "
            "From elsewhere, unset it and use `chordae submit --address URL`."
        )
    home = {"HOME": folder} if (folder := os.environ.get("CHORDAE_WORKER_HOME")) else {}
    ray.init(runtime_env=_worker_environment(RAY_ADDRESS=address, **home))


def _start_local(private_home: Path) -> None:
    import ray

    # Ray asks cloud metadata addresses where it runs, usage statistics or not, unless it finds this file.
    (private_home / "ray_bootstrap_config.yaml").write_text("{}")
    loopback = "lo0" if os.uname().sysname == "Darwin" else "lo"
    # Workers get the real home back, for the user's caches and credentials.
    workers = _worker_environment(
        HOME=str(Path.home()), GLOO_SOCKET_IFNAME=loopback, NCCL_SOCKET_IFNAME=loopback
    )
    with variables({"HOME": str(private_home)}):
        gpus = None if chosen_device() == "cuda" else 0  # Ray would count one that torch cannot use
        ray.init(address="local", num_gpus=gpus, include_dashboard=False, runtime_env=workers)


def _worker_environment(**extra: str) -> dict[str, object]:
    hidden_gpus = {"RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "1"}  # from a worker that asked for none
    extra |= workers_setting()
    return {
        "env_vars": NO_TELEMETRY | REUSE_MEMORY | hidden_gpus | {"CHORDAE_UMASK": str(umask())} | extra,
        "worker_process_setup_hook": "chordae.cluster.session.start_worker",
    }
