import tarfile

import pytest
import torch

from chordae.model.saved import load_model, save_imported
from chordae_pipelines.ecg_shd.released import import_checkpoint
from pipelines.ecg_shd.files import stand_in_state


@pytest.fixture(scope="session")
def checkpoint(tmp_path_factory):
    path = tmp_path_factory.mktemp("checkpoint") / "weights.pt"
    torch.save({"model": stand_in_state(), "epoch": 3}, path)
    return path


@pytest.fixture(scope="session")
def released_folder(checkpoint):
    save_imported(checkpoint.with_name("model"), "ecg-shd", import_checkpoint(checkpoint))
    return checkpoint.with_name("model")


@pytest.fixture(scope="session")
def released(released_folder):
    return load_model(released_folder)


@pytest.fixture(scope="session")
def real_ecgs(real_data, tmp_path_factory):
    """A folder with `chapman` and `ptbxl`."""
    folder = tmp_path_factory.mktemp("real")
    for name in ("chapman", "ptbxl"):
        with tarfile.open(real_data / f"{name}.tar.xz") as archive:
            archive.extractall(folder, filter="data")
    return folder
