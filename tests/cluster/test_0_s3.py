"""The store and sources, against a real S3 server."""

import io
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from chordae.core.errors import InputError
from chordae.core.workspace import Workspace
from chordae.study.workspace.inventory import link_source, refresh_inventory, verify_inventory
from chordae_store import (
    DamagedEntryError,
    MissingEntryError,
    StorageError,
    directory_at,
    key_of,
    s3_directory,
)
from chordae_store.cache import Cache
from chordae_store.s3_store import S3Store
from cluster.servers import BUCKET

KEYS = [key_of(number=number) for number in range(30)]


@pytest.fixture
def directory(s3, request):
    return directory_at(f"s3://{BUCKET}/{request.node.name}")


@pytest.fixture
def store(directory, tmp_path):
    store = S3Store(directory, Cache(tmp_path / "cache", limit=50_000))
    for number, key in enumerate(KEYS):
        store.put(key, np.full(1000, number, np.float64), {"kind": "test"})
    return store


def cached(store):
    return {path.stem: path.stat().st_size for path in store.root.rglob("*.npy")}


def test_listings_are_paged(store, directory):
    with ThreadPoolExecutor(16) as pool:  # a page holds 1000, and these come first
        list(pool.map(lambda number: directory.upload(f"v1/0/{number}", io.BytesIO()), range(1000)))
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


def test_a_damaged_copy_is_fetched_again_and_a_damaged_original_is_removed(store, directory):
    store.get(KEYS[2])
    store.path(KEYS[2]).write_bytes(b"damaged")
    assert store.get(KEYS[2])[0] == 2
    for key in KEYS[2:4]:
        directory.upload(f"v1/{key[:2]}/{key}.npy", io.BytesIO(b"damaged"))
    with pytest.raises(DamagedEntryError):
        store.get(KEYS[3])
    assert store.verify() == [KEYS[2]]
    assert not any(map(store.intact, KEYS[2:4]))
    with pytest.raises(MissingEntryError):
        store.get(KEYS[3])
    assert len(store.prune(keep=KEYS[:2]).entries) == 26
    assert store.keys() == sorted(KEYS[:2])


def test_an_upload_in_parts_outlasts_a_restart_and_a_long_outage_is_an_error(s3, directory, monkeypatch):
    content = np.random.default_rng(0).bytes(20 * 2**20)
    s3.kill()
    with monkeypatch.context() as patch:
        patch.setattr(s3_directory, "RETRY_SECONDS", 0)
        with pytest.raises(StorageError, match="out of reach"):
            directory.listing()
    threading.Timer(1, s3.start).start()
    directory.upload("large", io.BytesIO(content))
    directory.download("large", fetched := io.BytesIO())
    assert fetched.getvalue() == content


def test_an_absent_file_an_empty_one_and_a_wrong_key_are_told_apart(directory, monkeypatch):
    directory.upload("empty", io.BytesIO())
    directory.upload("folder/inner", io.BytesIO(b"x"))
    directory.download("empty", fetched := io.BytesIO(b"old"))
    assert fetched.getvalue() == b""
    assert (directory / "empty").listing() == {}
    with pytest.raises(FileNotFoundError):
        directory.download("absent", io.BytesIO())
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    monkeypatch.setattr(s3_directory, "_file_system", s3_directory._file_system.__wrapped__)
    for request in (directory.listing, lambda: directory.download("empty", io.BytesIO())):
        with pytest.raises(StorageError, match="S3 refused the request"):
            request()


def test_a_bucket_that_is_not_there_is_refused_at_once(s3, tmp_path):
    with pytest.raises(InputError, match=r"s3://absent/x: S3 refused the request \(NoSuchBucket\)"):
        link_source(Workspace(tmp_path), "study", "s3://absent/x", accept_changes=True)


def test_a_source_on_s3_is_fetched_once_and_changes_only_when_that_is_accepted(directory, tmp_path):
    (workspace := Workspace(tmp_path / "workspace")).root.mkdir()
    with pytest.raises(InputError, match="holds no file"):
        link_source(workspace, "study", str(directory), accept_changes=True)
    for name in ("kept é", "files/changed", "files/gone"):
        directory.upload(name, io.BytesIO(b"first"))
    assert link_source(workspace, "study", str(directory), accept_changes=True) == 3
    folder = workspace.source("study")
    fetched = (folder / "kept é").stat().st_ino
    directory.upload("files/changed", io.BytesIO(b"other"))
    directory.remove("files/gone")
    with pytest.raises(
        InputError, match=f"{directory} no longer.*changed: files/changed; missing: files/gone"
    ):
        link_source(workspace, "study", str(directory), accept_changes=False)
    refresh_inventory(workspace, "study")
    verify_inventory(workspace, "study")
    assert (folder / "files" / "changed").read_bytes() == b"other"
    assert (folder / "kept é").stat().st_ino == fetched
