"""The store and sources, against a real S3 server."""

import io
import pickle
import threading

import numpy as np
import pytest

from chordae.core.errors import InputError
from chordae.core.workspace import Workspace
from chordae.study.workspace.inventory import link_source, refresh_inventory, verify_inventory
from chordae_store import DamagedEntryError, MissingEntryError, StorageError, directory_at, key_of
from chordae_store import s3_directory as bucket
from chordae_store.cache import Cache
from chordae_store.s3_store import S3Store
from cluster.servers import BUCKET

KEYS = [key_of(number=number) for number in range(30)]


@pytest.fixture
def place(s3, request):
    return directory_at(f"s3://{BUCKET}/{request.node.name}")


@pytest.fixture
def store(place, tmp_path):
    store = S3Store(place, Cache(tmp_path / "cache", limit=50_000))
    for number, key in enumerate(KEYS):
        store.put(key, np.full(1000, number, np.float64), {"kind": "test"})
    return store


def cached(store):
    return {path.stem: path.stat().st_size for path in store.root.rglob("*.npy")}


def test_listings_are_paged(store, monkeypatch):
    monkeypatch.setattr(bucket, "PAGE", 7)
    assert store.keys() == sorted(KEYS)
    assert {(entry.about["kind"], entry.size > 8000) for entry in store.entries()} == {("test", True)}


def test_a_cache_stays_within_its_bound_and_keeps_what_is_in_use(store):
    first = store.get(KEYS[1])
    for number, key in enumerate(KEYS):
        assert store.get(key)[-1] == number
        store.get(KEYS[0])
        assert 0 < sum(cached(store).values()) <= 50_000
    assert {KEYS[0], KEYS[-1]} <= cached(store).keys()
    assert KEYS[1] not in cached(store)
    assert first.sum() == 1000


def test_a_worker_reads_through_its_own_cache(store, tmp_path, monkeypatch):
    monkeypatch.setenv("CHORDAE_CACHE", str(tmp_path / "other node"))
    theirs = pickle.loads(pickle.dumps(store))
    assert theirs.intact(KEYS[3])
    assert theirs.get(KEYS[3])[0] == 3
    assert (list(cached(theirs)), cached(store)) == ([KEYS[3]], {})


def test_a_damaged_copy_is_fetched_again_and_a_damaged_original_is_removed(store, place):
    store.get(KEYS[2])
    store.path(KEYS[2]).write_bytes(b"damaged")
    assert store.get(KEYS[2])[0] == 2
    for key in KEYS[2:4]:
        place.upload(f"v1/{key[:2]}/{key}.npy", io.BytesIO(b"damaged"))
    with pytest.raises(DamagedEntryError):
        store.get(KEYS[3])
    assert store.verify() == [KEYS[2]]
    assert not any(map(store.intact, KEYS[2:4]))
    with pytest.raises(MissingEntryError):
        store.get(KEYS[3])
    assert len(store.prune(keep=KEYS[:2]).entries) == 26
    assert store.keys() == sorted(KEYS[:2])


def test_an_upload_in_parts_outlasts_a_restart_and_a_long_outage_is_an_error(s3, place, monkeypatch):
    content = np.random.default_rng(0).bytes(20 * 2**20)
    s3.kill()
    with monkeypatch.context() as patch:
        patch.setattr(bucket, "PATIENCE", 0)
        with pytest.raises(StorageError, match="out of reach"):
            place.listing()
    threading.Timer(1, s3.start).start()
    place.upload("large", io.BytesIO(content))
    place.download("large", fetched := io.BytesIO())
    assert fetched.getvalue() == content


def test_a_bucket_that_is_not_there_is_refused_at_once(s3, tmp_path):
    with pytest.raises(InputError, match=r"s3://absent/x: S3 refused the request \(NoSuchBucket\)"):
        link_source(Workspace(tmp_path), "study", "s3://absent/x", accept_changes=True)


def test_a_source_on_s3_is_fetched_once_and_changes_only_when_that_is_accepted(place, tmp_path):
    (workspace := Workspace(tmp_path / "workspace")).root.mkdir()
    with pytest.raises(InputError, match="holds no file"):
        link_source(workspace, "study", str(place), accept_changes=True)
    for name in ("kept é", "files/changed", "files/gone"):
        place.upload(name, io.BytesIO(b"first"))
    assert link_source(workspace, "study", str(place), accept_changes=True) == 3
    folder = workspace.source("study")
    fetched = (folder / "kept é").stat().st_ino
    place.upload("files/changed", io.BytesIO(b"other"))
    place.remove("files/gone")
    with pytest.raises(InputError, match=f"{place} no longer.*changed: files/changed; missing: files/gone"):
        link_source(workspace, "study", str(place), accept_changes=False)
    refresh_inventory(workspace, "study")
    verify_inventory(workspace, "study")
    assert (folder / "files" / "changed").read_bytes() == b"other"
    assert (folder / "kept é").stat().st_ino == fetched
