import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from chordae.encoders.loading import load_encoder
from chordae_pipelines.lung_mil.synthetic import synthesise
from support import sealed
from support.bags import demo_settings
from support.commands import call, set_params

NAMESPACE = ["unshare", "--map-root-user", "--net"]


@pytest.fixture(scope="session")
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sources") / "ward-seven"
    synthesise(folder, patients=30)
    return folder


@pytest.fixture(scope="session")
def finished(tmp_path_factory, sources):
    """One small study, run once, with no way out to the network where the machine allows that."""
    root = tmp_path_factory.mktemp("finished") / "my étude"
    call(
        root.parent,
        "chordae",
        "init",
        root,
        "--pipeline",
        "lung-mil",
        "--data",
        sources,
        "--label",
        "finding",
        "--split=held-out",
    )
    set_params(root, **demo_settings())
    set_params(
        root,
        prepare={"frames": 1, "size": 64},
        split={"folds": 3},
        model={"normaliser": {"choose": ["standardise", "none"]}},
        train={"epochs": 6, "batch_size": 8},
        search={"trials": 3, "min_epochs": 2},
        variants={"clinical": {"model": {"inputs": "clinical", "select": 1}}},
        evaluate={"bootstrap": 200, "contrasts": [["main", "clinical"]]},
    )
    load_encoder("resnet18.a1_in1k")  # the one download, made beforehand
    can_seal = shutil.which("unshare") and subprocess.run([*NAMESPACE, "true"]).returncode == 0
    seal = [*NAMESPACE, sys.executable, Path(sealed.__file__), root.parent / "network.json"]
    (root.parent / "output.txt").write_text(call(root, *(seal if can_seal else []), "chordae", "run"))
    call(root, "git", "add", "--all")
    call(
        root,
        "git",
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@localhost",
        "commit",
        "-m",
        "Run the study",
    )
    return root


@pytest.fixture
def workspace(finished, tmp_path):
    """A copy, to change freely."""
    return shutil.copytree(finished, tmp_path / "copy")
