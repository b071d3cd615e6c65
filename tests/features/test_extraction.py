import math
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from unittest.mock import patch

import numpy as np
import psutil
import pytest
import torch
from PIL import Image

from chordae.core.errors import InputError
from chordae.core.hashing import file_hash
from chordae.encoders.loading import load_encoder
from chordae.features import encoding_threads, extraction
from chordae.features.encoding import encode_recording
from chordae.features.extraction import extract
from chordae.features.params import Preparation
from chordae_store import Store
from encoders.small import native_weights, write_echojepa
from recordings.videos import drifting_frames, write_video

RESNET = "resnet18.a1_in1k"
PREPARATION = Preparation(frames=3, size=64, clip_frames=2)

pytestmark = pytest.mark.slow


def by_hash(*paths):
    return {file_hash(path): path for path in paths}


@pytest.fixture(scope="module", autouse=True)
def _workers_for_any_work():
    with patch.object(extraction, "SECONDS_TO_START", 0):
        yield


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cohort")
    for seed in range(3):
        write_video(folder / f"{seed}.mp4", drifting_frames(seed=seed))
    Image.fromarray(drifting_frames(1)[0]).save(folder / "still.png")
    (folder / "truncated.mp4").write_bytes((folder / "0.mp4").read_bytes()[:1000])
    return by_hash(*sorted(folder.iterdir()))


@pytest.fixture(scope="module")
def filled(ray_cluster, cohort, tmp_path_factory):
    """It starts in this process, and hands over to workers."""
    store = Store(tmp_path_factory.mktemp("store"))
    with patch.object(encoding_threads._Clock, "seconds_lost", lambda _, left: 3 - left):
        return store, extract(cohort, [RESNET], PREPARATION, store)


def test_workers_store_what_one_recording_gives_alone_on_any_number_of_threads(cohort, filled):
    store, result = filled
    encoder, threads = load_encoder(RESNET), torch.get_num_threads()
    assert (result.encoded, result.identities) == ({RESNET: 4}, {RESNET: encoder.identity})
    assert [store.get(key).shape for key in result.keys[RESNET].values()] == [(3, 512)] * 3 + [(1, 512)]
    for source, key in result.keys[RESNET].items():
        alone = encode_recording(cohort[source], encoder, PREPARATION)
        np.testing.assert_array_equal(store.get(key), alone, strict=True)
    assert torch.get_num_threads() == threads


def test_an_unreadable_recording_has_a_cause_and_no_key(cohort, filled):
    _, result = filled
    assert {cohort[source].name: cause for source, cause in result.unreadable.items()} == {
        "truncated.mp4": "truncated video"
    }
    assert result.keys[RESNET].keys() == cohort.keys() - result.unreadable.keys()


@pytest.fixture
def no_work(monkeypatch):
    monkeypatch.setattr("chordae.cluster.pool.ray_session", lambda: pytest.fail("Ray was asked for"))


def test_a_warm_store_starts_no_ray_and_runs_no_encoder(cohort, filled, no_work):
    store, first = filled
    calls = []
    with torch.nn.modules.module.register_module_forward_hook(lambda layer, *_: calls.append(layer)):
        again = extract(cohort, [RESNET], PREPARATION, store)
    assert (again.keys, again.unreadable, again.encoded) == (first.keys, first.unreadable, {RESNET: 0})
    assert not calls


def test_settings_for_clips_do_not_touch_an_image_encoders_features(cohort, filled, no_work):
    store, first = filled
    assert (
        extract(cohort, [RESNET], PREPARATION.model_copy(update={"clip": "real"}), store).keys == first.keys
    )


def test_an_unknown_encoder_stops_everything_before_any_work(cohort, tmp_path, no_work):
    with pytest.raises(InputError, match="resnet19"):
        extract(cohort, [RESNET, "resnet19"], PREPARATION, Store(tmp_path))
    assert not Store(tmp_path).keys()


@pytest.mark.parametrize(
    ("value", "cause"), [(torch.nan, "not finite .*bias"), (3e38, "features .*not finite")]
)
def test_weights_that_give_no_numbers_stop_everything_before_any_work(
    cohort, tmp_path, no_work, value, cause
):
    name = write_echojepa(tmp_path / "nan.pt", native_weights() | {"norm.bias": torch.full([128], value)})
    with pytest.raises(InputError, match=cause):
        extract(cohort, [name], PREPARATION, Store(tmp_path))


def test_a_little_work_encodes_only_what_is_new_or_damaged_and_starts_no_ray(
    cohort, filled, tmp_path, no_work, monkeypatch
):
    monkeypatch.setattr(extraction, "SECONDS_TO_START", math.inf)
    store = Store(shutil.copytree(filled[0].root, tmp_path / "store"))
    damaged, *untouched = filled[1].keys[RESNET].values()
    store.path(damaged).write_bytes(store.path(damaged).read_bytes()[:-1])
    written = [store.path(key).stat().st_mtime_ns for key in untouched]
    grown = cohort | by_hash(write_video(tmp_path / "new.mp4", drifting_frames(seed=9)))
    added = write_echojepa(tmp_path / "echojepa.pt", native_weights())

    result = extract(grown, [RESNET, "resnet18", added], PREPARATION, store)

    assert result.encoded == {RESNET: 2, "resnet18": 0, added: 5}
    assert [store.path(key).stat().st_mtime_ns for key in untouched] == written
    np.testing.assert_array_equal(store.get(damaged), filled[0].get(damaged))
    source, key = next(iter(result.keys[added].items()))
    np.testing.assert_array_equal(
        store.get(key), encode_recording(grown[source], load_encoder(added), PREPARATION)
    )


@pytest.mark.parametrize("change", [{"frames": 2}, {"size": 96}, {"precision": "bf16"}])
def test_another_preparation_is_never_served_from_the_store(cohort, filled, no_work, change):
    with pytest.raises(pytest.fail.Exception, match="Ray was asked for"):
        extract(cohort, [RESNET], PREPARATION.model_copy(update=change), filled[0])


def test_a_file_that_changed_is_not_stored_under_its_old_hash(ray_cluster, cohort, tmp_path):
    first, second, *_ = cohort.values()
    store = Store(tmp_path)
    with pytest.raises(InputError, match=r"^\S+1\.mp4: the file has changed"):
        extract(by_hash(first) | {"0" * 64: second}, [RESNET], PREPARATION, store)
    assert all(entry.about["source"] != "0" * 64 for entry in store.entries())


EXTRACT_FOLDER = """
import sys
from pathlib import Path
from chordae.features import extraction
from chordae.features.params import Preparation
from chordae.core.hashing import file_hash
from chordae_store import Store

extraction.SECONDS_TO_START = 0
sources = {file_hash(path): path for path in Path(sys.argv[1]).glob("*.png")}
extraction.extract(sources, ["resnet18.a1_in1k"], Preparation(), Store(Path(sys.argv[1]) / "store"))
"""


def test_extraction_that_is_killed_resumes_where_it_was(tmp_path, monkeypatch):
    monkeypatch.setattr(extraction, "SECONDS_TO_START", math.inf)
    for seed in range(40):
        Image.fromarray(drifting_frames(1, seed=seed)[0]).save(tmp_path / f"{seed}.png")
    store = Store(tmp_path / "store")
    with psutil.Popen([sys.executable, "-c", EXTRACT_FOLDER, tmp_path], stderr=subprocess.DEVNULL) as first:
        while len(store.keys()) < 10:
            assert first.poll() is None
            time.sleep(0.01)
        first.suspend()
        for process in (*first.children(recursive=True), first):
            with suppress(psutil.NoSuchProcess):
                process.kill()
    finished = {key: store.path(key).stat().st_mtime_ns for key in store.keys()}  # noqa: SIM118
    assert len(finished) < 40

    result = extract(by_hash(*tmp_path.glob("*.png")), [RESNET], Preparation(), store)

    assert result.encoded == {RESNET: 40 - len(finished)}
    assert {key: store.path(key).stat().st_mtime_ns for key in finished} == finished
    assert all(store.intact(key) for key in result.keys[RESNET].values())
