import math
import os
import socket
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from chordae.cluster.capacity import workers_that_fit
from chordae.cluster.installation import driver_installation, require_same_installation
from chordae.cluster.pool import worker_pool
from chordae.cluster.worker_loss import WorkerLostError, resume_after_worker_loss
from chordae.core.errors import InputError
from chordae.core.workspace import Workspace
from chordae.operations.jobs.client import job_environment
from chordae.recordings.files import examine
from chordae.recordings.parallel import PackedRecording
from chordae.training.weight_files import weights_for
from chordae_pipelines.echo_hmil.params import EchoParams
from chordae_pipelines.lung_mil.params import LungParams
from chordae_store.cache import node_folder


@pytest.fixture
def cluster(monkeypatch, tmp_path):
    monkeypatch.setenv("CHORDAE_CACHE", str(tmp_path / "node"))
    monkeypatch.setenv("RAY_ADDRESS", "auto")


@given(
    st.lists(st.tuples(st.integers(0, 9), st.integers(0, 3)), max_size=4),
    st.integers(1, 4),
    st.sampled_from([0, 0.125, 0.3, 0.4, 0.75, 1]),
)
def test_room_is_what_placing_workers_one_by_one_finds(nodes, cores, share):
    placed = 0
    for free_cores, gpus in nodes:
        for free in [1.0] * gpus if share else [math.inf]:
            while free_cores >= cores and free >= share:
                placed, free_cores, free = placed + 1, free_cores - cores, free - share
    kinds = [({"CPU": cpus, "GPU": gpus}, 1) for cpus, gpus in nodes]
    assert workers_that_fit({"CPU": cores, "GPU": share}, kinds) == placed


def test_an_autoscaler_without_a_limit_has_room_only_for_what_fits_a_node():
    nodes = [({"CPU": 4}, math.inf)]
    assert [workers_that_fit({"CPU": cores}, nodes) for cores in (4, 5)] == [math.inf, 0]


def test_work_is_retried_while_it_advances_and_no_longer():
    attempts = []

    def work():
        attempts.append(1)
        raise WorkerLostError

    with pytest.raises(WorkerLostError):
        resume_after_worker_loss(work, lambda: min(len(attempts), 5))
    assert len(attempts) == 5 + 2


def test_a_node_with_other_code_is_refused(cluster):
    require_same_installation(drivers := driver_installation())
    with pytest.raises(InputError, match="has other code than the driver, in chordae_pipelines, torch"):
        require_same_installation(drivers | {"chordae_pipelines": "0" * 64, "torch": "2.0.0"})


def test_a_dead_workers_file_is_removed_and_a_living_ones_is_not(cluster, tmp_path):
    (left := tmp_path / "node" / "scratch" / socket.gethostname() / "dead").mkdir(parents=True)
    for folder in (left, tmp_path):
        (folder / "a.png").write_bytes(b"picture")
    packed = PackedRecording.of(tmp_path / "a.png")
    with packed.opened() as first, packed.opened() as second:
        assert set(left.parent.rglob("a.png")) == {first, second}
    assert not list(left.parent.iterdir())


def test_a_cluster_needs_shared_storage(cluster, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="CHORDAE_STORAGE must name storage that every node reaches"):
        Workspace(tmp_path).store()
    monkeypatch.setenv("CHORDAE_STORAGE", f"{tmp_path}/mounted")
    assert Workspace(tmp_path).store().root == tmp_path / "mounted" / "store"


def test_a_job_takes_the_senders_device_or_else_the_clusters(monkeypatch):
    monkeypatch.delenv("CHORDAE_DEVICE", raising=False)
    assert "CHORDAE_DEVICE" not in job_environment()
    monkeypatch.setenv("CHORDAE_DEVICE", "CUDA")
    assert job_environment()["CHORDAE_DEVICE"] == "cuda"
    monkeypatch.setenv("CHORDAE_DEVICE", "gpu")
    with pytest.raises(InputError, match="auto, cpu or cuda"):
        job_environment()


def test_the_cache_may_be_named_from_the_home_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("CHORDAE_CACHE", "~/scratch")
    assert node_folder() == tmp_path / "scratch"


def test_a_row_travels_without_the_rest_of_its_array(cluster, tmp_path):
    np.save(tmp_path / "all.npy", np.random.default_rng(0).normal(size=(100, 50, 12)))
    row = tmp_path / "all.npy#42"
    with PackedRecording.of(row).opened() as arrived:
        assert examine(arrived) == examine(row)
        assert sum(file.stat().st_size for file in arrived.parent.iterdir()) < 6000


def test_a_workers_error_names_the_senders_file(cluster, tmp_path):
    (tmp_path / "a.png").write_bytes(b"picture")
    with (
        pytest.raises(InputError, match=f"^{tmp_path}/a.png: bad$"),
        PackedRecording.of(tmp_path / "a.png").opened() as path,
    ):
        raise InputError(f"{path}: bad")


def test_a_backbones_weights_travel_and_a_frozen_encoders_do_not(cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("weights").mkdir()
    for name in ("weights/swin3d_t.pth", "encoder.pt"):
        Path(name).write_text(name)
    luggage = weights_for([EchoParams(weights="weights"), LungParams(encoder="echojepa:encoder.pt")])
    with luggage.as_working_folder():
        assert [(str(path), path.read_text()) for path in Path().rglob("*.p*")] == [
            ("weights/swin3d_t.pth",) * 2
        ]


@pytest.mark.study
@pytest.mark.slow
def test_a_pool_repeats_the_item_of_a_worker_that_dies_and_names_one_that_always_kills(ray_cluster, tmp_path):
    def square(number):
        if number == 13 or (number == 3 and not (tmp_path / "died").exists()):
            (tmp_path / "died").touch()
            os._exit(1)
        return number**2

    with worker_pool(2) as pool:
        assert sorted(pool.map(square, range(6), int)) == [(number, number**2) for number in range(6)]
        with pytest.raises(WorkerLostError, match="3 workers died on 13"):
            list(pool.map(square, [13], int))
