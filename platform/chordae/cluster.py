"""The only way in which chordae starts or joins Ray."""

import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from chordae.errors import InputError

# By default glibc returns each large tensor to the kernel, which must zero it again for the next one.
REUSE_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**28), "MALLOC_TRIM_THRESHOLD_": str(2**29)}


# Where `keeping_ray` holds a session open past the end of the block that began it.
_keepers: list[ExitStack] = []


@contextmanager
def keeping_ray() -> Iterator[None]:
    """Every session within shares the first one's start-up. Where there is none, Ray never starts."""
    with ExitStack() as keeper:
        _keepers.append(keeper)
        keeper.callback(_keepers.pop)
        yield


@contextmanager
def ray_session() -> Iterator[None]:
    """Join the cluster at `RAY_ADDRESS`, or start a private one on loopback. Sessions may nest."""
    # The end of a training is noticed at the next of these checks, 2 s apart by default.
    os.environ.setdefault("RAY_TRAIN_HEALTH_CHECK_INTERVAL_S", "0.2")
    import ray

    if ray.is_initialized():
        yield
        return
    with ExitStack() as own:
        (_keepers[0] if _keepers else own).enter_context(_new_session())
        yield


@contextmanager
def _new_session() -> Iterator[None]:
    import ray

    with tempfile.TemporaryDirectory(prefix="ray-") as scratch:
        try:
            if address := os.environ.get("RAY_ADDRESS"):
                _join(address)
            else:
                _start_local(Path(scratch))
            yield
        finally:
            ray.shutdown()


def _join(address: str) -> None:
    import ray

    if "://" in address:
        raise InputError(
            "RAY_ADDRESS joins a cluster from one of its own nodes, as `auto` or HOST:6379. "
            "From elsewhere, unset it and use `chordae submit --address URL`."
        )
    ray.init(runtime_env=_workers(RAY_ADDRESS=address))


def _start_local(private_home: Path) -> None:
    import ray

    # Ray asks cloud metadata addresses where it runs, usage statistics or not, unless it finds this file.
    (private_home / "ray_bootstrap_config.yaml").write_text("{}")
    os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))
    # Workers that Ray starts ahead of need lack the environment below, and would never be used.
    os.environ.update(RAY_enable_worker_prestart="0", RAY_prestart_worker_first_driver="0")
    # Nobody takes this machine away, and each watcher is one more process that imports Ray Train.
    os.environ["RAY_TRAIN_ENABLE_PREEMPTION_WATCHER"] = "0"
    home = str(Path.home())
    os.environ["HOME"] = str(private_home)
    try:
        # Workers get the real home back, for the user's caches and credentials.
        ray.init(address="local", include_dashboard=False, runtime_env=_workers(HOME=home))
    finally:
        os.environ["HOME"] = home


def _workers(**variables: str) -> dict[str, object]:
    hidden_gpus = {"RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "1"}  # from a worker that asked for none
    return {
        "env_vars": REUSE_MEMORY | hidden_gpus | variables,
        "worker_process_setup_hook": "chordae.garbage.collect_seldom",
    }
