"""Refuses a node that would not compute what the driver does, whenever it joins."""

import hashlib
import os
from functools import cache
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from chordae.core.errors import InputError, first_few
from chordae.core.parts import ENTRY_POINT_GROUP
from chordae.core.shared_storage import on_cluster

Installation = dict[str, str]
_LIBRARIES = ("av", "deepspeed", "numpy", "pillow", "pydicom", "scipy", "timm", "torch", "torchvision")


def driver_installation() -> Installation:
    """Empty on one machine, where there is nothing to compare."""
    return _installation() if on_cluster() else {}


def require_same_installation(driver: Installation) -> None:
    """The store's keys and DVC's fingerprints are made by the driver, and vouch for what a worker does."""
    if different := [name for name in driver if _installation().get(name) != driver[name]]:
        raise InputError(
            f"the node {os.uname().nodename} has other code than the driver, in {first_few(different)}. "
            "Install the same release on every node."
        )


@cache
def _installation() -> Installation:
    pipelines = {entry.module.partition(".")[0] for entry in metadata.entry_points(group=ENTRY_POINT_GROUP)}
    sources = {name: _sources_hash(name) for name in sorted({"chordae", "chordae_store", *pipelines})}
    return sources | {name: metadata.version(name) for name in _LIBRARIES}


def _sources_hash(package: str) -> str:
    spec = find_spec(package)
    if spec is None or spec.origin is None:
        return "absent"
    origin = Path(spec.origin)
    sources = sorted(origin.parent.rglob("*.py")) if spec.submodule_search_locations else [origin]
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()
