"""A program that imports chordae keeps its environment, and pip keeps chordae's libraries within its caps."""

import json
import os
import subprocess
import sys
import tomllib
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

HOST = """
import json, os, sys
import ray  # first, so that it has read the host's settings
before = dict(os.environ)
import chordae, chordae.cli.app, chordae_store
from chordae.cluster.session import ray_session
imported = dict(os.environ)
os.umask(0o027)
with ray_session():
    seen = lambda: (os.environ["NCCL_SOCKET_IFNAME"], os.environ["MLFLOW_DISABLE_TELEMETRY"], os.umask(0))
    worker, address = ray.get(ray.remote(seen).remote()), ray.util.get_node_ip_address()
    during = os.environ["NCCL_SOCKET_IFNAME"]
changed = lambda after: sorted(name for name in before | after if before.get(name) != after.get(name))
found = {"import": changed(imported), "session": changed(dict(os.environ)), "during": during}
json.dump(found | {"worker": worker, "address": address}, open(sys.argv[1], "w"))
"""


def test_only_chordaes_own_processes_get_its_settings(tmp_path):
    own = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("MLFLOW_", "RAY_", "PYTHONBREAKPOINT"))
    }
    command = [sys.executable, "-c", HOST, tmp_path / "found.json"]
    subprocess.run(command, env=own | {"NCCL_SOCKET_IFNAME": "ib0"}, check=True)
    assert json.loads((tmp_path / "found.json").read_text()) == {
        "import": [],
        "session": ["PYTHONBREAKPOINT"],  # Ray's own doing
        "during": "ib0",
        "worker": ["lo", "true", 0o027],
        "address": "127.0.0.1",
    }


@pytest.mark.parametrize(
    "name",
    [
        "deepspeed",
        "dvc",
        "dvc-data",
        "great-expectations",
        "mlflow",
        "openpyxl",
        "ray",
        "torch",
        "transformers",
        "uvicorn",
    ],
)
def test_a_library_whose_private_parts_are_used_is_capped_at_the_tested_minor_version(name):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    (required,) = (own for own in map(Requirement, project["dependencies"]) if own.name == name)
    tested = Version(metadata.version(name))
    assert required.specifier.contains(tested)
    assert not required.specifier.contains(f"{tested.major}.{tested.minor + 1}.0")
