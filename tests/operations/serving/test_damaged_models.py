"""No route scores with files that are not the ones that were saved."""

import hashlib
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from huggingface_hub import constants

from chordae.cli.commands import predict, transport
from chordae.core.errors import InputError
from chordae.encoders.encoder import UnusableEncoderError
from chordae.encoders.weight_files import hub_file
from chordae.model.saved import load_model, save_calibrators
from chordae.operations.serving.service import Service
from chordae.tasks.binary.operating_point import Calibrator
from chordae.tracking.importing import register_folder
from chordae.tracking.lookup import download_model
from chordae.tracking.server import connect
from operations.drift.commands import run_drift
from operations.serving.cohorts import pyfunc

RELEASED = Path(__file__).parents[2] / "released" / "0.1.0"
WEIGHTS = "weights.safetensors"


def flip_a_bit(file):
    """Of the last weight, so that the file still loads. Doing it again restores it."""
    content = bytearray(file.read_bytes())
    content[-3] ^= 1
    file.chmod(0o644)
    file.write_bytes(content)


def register(folder, name, workspace):
    """Gives the weights that the registry holds."""
    before = set(workspace.glob(f".chordae/**/{WEIGHTS}"))
    with TemporaryDirectory() as scratch:
        register_folder(shutil.copytree(folder, Path(scratch, "model")), name, {"kind": "test"})
    return [file for file in workspace.glob(f".chordae/**/model/{WEIGHTS}") if file not in before]


@pytest.fixture
def saved(registered, workspace, tmp_path):
    registered("lung-mil")
    return shutil.copytree(workspace / "results" / "lung-mil" / "model", tmp_path / "model")


@pytest.mark.parametrize("name", [WEIGHTS, f"encoder/{WEIGHTS}", "ensemble.json", "model.json"])
def test_a_folder_with_a_changed_file_is_refused(saved, name):
    load_model(saved)
    if name.endswith(".json"):
        text = (saved / name).read_text()
        (saved / name).write_text(
            text.replace('"threshold": 0', '"threshold": 1').replace('"epochs": 2', '"epochs": 3')
        )
    else:
        flip_a_bit(saved / name)
    with pytest.raises(InputError, match=r"is damaged|have changed"):
        load_model(saved)


def test_a_recalibration_does_not_vouch_for_damaged_weights(saved):
    flip_a_bit(saved / WEIGHTS)
    save_calibrators(saved, {"finding": Calibrator(0, 1)}, synthetic=False)
    with pytest.raises(InputError, match=f"{WEIGHTS} is damaged"):
        load_model(saved)


@pytest.mark.parametrize("age", ["today", "released"])
def test_no_route_uses_a_damaged_version(registered, workspace, tmp_path, age):
    files, name = registered("ecg-shd"), f"damaged-{age}"
    folder = (
        workspace / "results" / "ecg-shd" / "model" if age == "today" else RELEASED / "models" / "ecg-shd"
    )
    stored = register(folder, name, workspace)
    for file in stored:
        flip_a_bit(file)
    for route in (
        lambda model: predict(model, files, tmp_path / "scores.csv", log=False),
        lambda model: Service(model, None),
        lambda model: run_drift(model, data=files, out=tmp_path / "drift"),
        lambda model: transport(model, files, tmp_path / "transport"),
        download_model,  # as the gate does, and a study that names a registered encoder
        pyfunc,
    ):
        with pytest.raises(InputError, match="is damaged"):
            route(f"{name}@champion")
    assert not list(tmp_path.iterdir())
    for file in stored:
        flip_a_bit(file)
    pyfunc(f"{name}@champion")
    flip_a_bit(download_model(f"{name}@champion") / WEIGHTS)  # the copy that this process keeps
    with pytest.raises(InputError, match="is damaged"):
        download_model(f"{name}@champion")
    load_model(download_model(f"{name}@champion"))


def test_a_server_keeps_its_version_until_a_damaged_one_is_restored(registered, workspace):
    registered("ecg-shd")
    register(workspace / "results" / "ecg-shd" / "model", "followed", workspace)
    service, stored = (
        Service("followed@champion", None),
        register(RELEASED / "models" / "ecg-shd", "followed", workspace),
    )
    connect().set_registered_model_alias("followed", "champion", "2")
    for expected in (1, 2):
        for file in stored:
            flip_a_bit(file)
        service.refresh()
        assert service.loaded.pinned.version == expected


def test_a_damaged_file_in_hugging_faces_cache_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    repository, commit, content = tmp_path / "models--owner--model", "0" * 40, b"some weights"
    blob = repository / "blobs" / hashlib.sha256(content).hexdigest()
    link = repository / "snapshots" / commit / "model.safetensors"
    for folder in (blob.parent, link.parent):
        folder.mkdir(parents=True)
    blob.write_bytes(content)
    link.symlink_to(f"../../blobs/{blob.name}")
    assert hub_file("owner/model", link.name, revision=commit) == link
    flip_a_bit(blob)
    with pytest.raises(UnusableEncoderError, match="is damaged"):
        hub_file("owner/model", link.name, revision=commit)
