"""The only way in which chordae starts or joins Ray."""

import os
import secrets
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from chordae.errors import InputError

# By default glibc returns each large tensor to the kernel, which must zero it again for the next one.
REUSE_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**28), "MALLOC_TRIM_THRESHOLD_": str(2**29)}


@contextmanager
def ray_session() -> Iterator[None]:
    """Join the cluster at `RAY_ADDRESS`, or start a private one on loopback. Sessions may nest."""
    # Each report of a training worker waits for the next of these checks, 2 s apart by default.
    os.environ.setdefault("RAY_TRAIN_HEALTH_CHECK_INTERVAL_S", "0.2")
    import ray

    if ray.is_initialized():
        yield
        return
    with tempfile.TemporaryDirectory(prefix="ray-") as scratch:
        try:
            if os.environ.get("RAY_ADDRESS"):
                ray.init(runtime_env={"env_vars": REUSE_MEMORY})
            else:
                _start_local(Path(scratch))
            yield
        finally:
            ray.shutdown()


def require_resources(wanted: Mapping[str, float], asked_by: str) -> None:
    """Ray would wait for ever for more than the cluster has."""
    import ray

    for kind, count in wanted.items():
        if count > (available := ray.cluster_resources().get(kind, 0)):
            raise InputError(f"{asked_by}: this needs {count:g} {kind}s, and Ray has {available:g}.")


def _start_local(private_home: Path) -> None:
    import ray

    # Ray asks cloud metadata addresses where it runs, usage statistics or not, unless it finds this file.
    (private_home / "ray_bootstrap_config.yaml").write_text("{}")
    os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))
    # Workers that Ray starts ahead of need lack the environment below, and would never be used.
    os.environ.update(RAY_enable_worker_prestart="0", RAY_prestart_worker_first_driver="0")
    home = str(Path.home())
    os.environ["HOME"] = str(private_home)
    try:
        # Workers get the real home back, for the user's caches and credentials.
        ray.init(
            address="local", include_dashboard=False, runtime_env={"env_vars": REUSE_MEMORY | {"HOME": home}}
        )
    finally:
        os.environ["HOME"] = home
