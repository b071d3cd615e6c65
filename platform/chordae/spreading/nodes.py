"""Refuses a cluster whose nodes would not compute what this process does."""

import hashlib
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from chordae.errors import InputError, first_few
from chordae.pipeline import ENTRY_POINT_GROUP

_LIBRARIES = ("av", "deepspeed", "numpy", "pillow", "pydicom", "scipy", "timm", "torch", "torchvision")


def require_same_code() -> None:
    """The store's keys and DVC's fingerprints are made here, and vouch for what the workers do."""
    ask, ours = ray.remote(num_cpus=0)(_installation), _installation()
    answers = {
        node["NodeManagerAddress"]: ask.options(
            scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=True)
        ).remote()
        for node in ray.nodes()
        if node["Alive"]
    }
    for address, answer in answers.items():
        theirs = ray.get(answer)
        if different := [name for name in ours if theirs.get(name) != ours[name]]:
            raise InputError(
                f"the node {address} has other code than this process, in {first_few(different)}. "
                "Install the same release on every node."
            )


def _installation() -> dict[str, str]:
    pipelines = {entry.module.partition(".")[0] for entry in metadata.entry_points(group=ENTRY_POINT_GROUP)}
    packages = sorted({"chordae", "chordae_store", *pipelines})
    return {name: _sources_hash(name) for name in packages} | {
        name: metadata.version(name) for name in _LIBRARIES
    }


def _sources_hash(package: str) -> str:
    spec = find_spec(package)
    assert spec and spec.origin  # noqa: PT018
    origin = Path(spec.origin)
    sources = sorted(origin.parent.rglob("*.py")) if spec.submodule_search_locations else [origin]
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()
