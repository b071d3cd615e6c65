import hashlib
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra import numpy as arrays

from chordae_store import DamagedEntryError, MissingEntryError, Store, key_of

KEY, OTHER = key_of(name="one"), key_of(name="other")
ABOUT = {"kind": "features"}
ARRAY = np.arange(6, dtype=np.float32).reshape(2, 3)


@pytest.fixture
def store(tmp_path):
    store = Store(tmp_path / "store")
    store.put(KEY, ARRAY, ABOUT)
    return store


def start(store, code):
    prelude = f"import numpy as np, chordae_store; store = chordae_store.Store({str(store.root)!r})\n"
    return subprocess.Popen(
        [sys.executable, "-c", prelude + code], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    )


def test_a_key_depends_on_the_parts_and_not_on_their_order():
    assert key_of(a=1, b={"x": 1, "y": 2}) == key_of(b={"y": 2, "x": 1}, a=1)
    assert len({key_of(a=1), key_of(a="1"), key_of(b=1), key_of(a=[1]), key_of(a=True)}) == 5
    assert key_of(a=1) == hashlib.sha256(b'{"a":1}').hexdigest()
    with pytest.raises(TypeError):
        key_of(source=Path("video.mp4"))


@given(
    arrays.arrays(
        arrays.floating_dtypes() | arrays.integer_dtypes() | arrays.boolean_dtypes(),
        arrays.array_shapes(min_dims=0, min_side=0),
    )
)
def test_an_array_reads_back_bit_for_bit(tmp_path_factory, array):
    store = Store(tmp_path_factory.getbasetemp() / "round trip")
    for written in (array, array.T):
        store.put(KEY, written, ABOUT)
        for read in (store.get(KEY), np.load(store.path(KEY))):
            assert (read.dtype, read.shape, read.tobytes()) == (
                written.dtype,
                written.shape,
                written.tobytes(),
            )


def test_an_array_is_read_only_and_outlives_its_entry(store):
    array = pickle.loads(pickle.dumps(store)).get(KEY)
    store.remove(KEY)
    assert not array.flags.writeable
    assert np.array_equal(array, ARRAY)


def test_open_arrays_hold_no_file_descriptors(store):
    before = len(list(Path("/dev/fd").iterdir()))
    held = [store.get(KEY) for _ in range(50)]
    assert len(list(Path("/dev/fd").iterdir())) < before + len(held)


def test_what_was_never_written_is_missing_not_damaged(store):
    assert KEY in store
    assert OTHER not in store
    assert not store.intact(OTHER)
    with pytest.raises(MissingEntryError) as caught:
        store.get(OTHER)
    assert caught.type is MissingEntryError


def test_bad_arguments_leave_the_entry_alone(store):
    with pytest.raises(ValueError, match="not a key"):
        store.put("../name", ARRAY, ABOUT)
    with pytest.raises(TypeError):
        store.put(KEY, np.array([object()]), ABOUT)
    with pytest.raises(TypeError):
        store.put(KEY, ARRAY, {"frames": 8})
    assert [path for path in store.root.rglob("*") if path.is_file()] == [store.path(KEY)]
    assert store.intact(KEY)


def test_any_changed_byte_and_any_truncation_is_found(store):
    whole = store.path(KEY).read_bytes()
    for position, byte in enumerate(whole):
        for content in (whole[:position], whole[:position] + bytes([byte ^ 1]) + whole[position + 1 :]):
            store.path(KEY).write_bytes(content)
            assert [entry.key for entry in store.entries()] == [KEY]
            with pytest.raises(DamagedEntryError):
                store.get(KEY)
    store.put(KEY, ARRAY, ABOUT)
    assert store.intact(KEY)


def test_verify_removes_an_entry_that_lies_under_the_wrong_key(store):
    store.put(OTHER, ARRAY, ABOUT)
    store.path(OTHER).write_bytes(store.path(KEY).read_bytes())
    assert store.verify() == [OTHER]
    assert store.keys() == [KEY]


def test_a_newer_format_and_foreign_files_are_left_alone(store):
    foreign = [store.root / "v2" / KEY[:2] / f"{KEY}.npy", store.path(KEY).with_name("notes.npy")]
    for path in foreign:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"not ours")
    assert store.verify() == []
    store.prune(keep=())
    assert all(path.exists() for path in foreign)
    assert store.other_formats() == [store.root / "v2"]


def test_readers_see_whole_entries_while_writers_race_and_prune_runs(store):
    def work(number):
        store.put(KEY, np.full(50_000, number), ABOUT)
        assert store.prune(keep=[KEY]).abandoned_files == 0
        return len(np.unique(store.get(KEY)))

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(work, range(40))) == {1}


def test_prune_spares_a_live_writer_and_clears_up_after_a_killed_one(store):
    code = f"""
path = store.path({KEY!r})
with chordae_store.unfinished.writing(path, path.parents[1] / "unfinished") as file:
    file.write(b"half")
    file.flush()
    print(flush=True)
    input()
"""
    with start(store, code) as writer:
        writer.stdout.readline()
        assert store.prune(keep=[KEY]).abandoned_files == 0
        writer.kill()
    assert np.array_equal(store.get(KEY), ARRAY)
    pruned = store.prune(keep=[KEY])
    assert (pruned.abandoned_files, pruned.size) == (1, 4)
    assert not list(store.root.rglob("*.partial"))


def test_an_empty_unfinished_file_is_abandoned_only_once_it_is_old(store):
    path = store.root / "v1" / "unfinished" / "new.partial"
    path.touch()
    assert store.prune(keep=[KEY]).abandoned_files == 0
    os.utime(path, (0, 0))
    assert store.prune(keep=[KEY]).abandoned_files == 1


def test_a_write_that_runs_out_of_room_leaves_the_earlier_entry(store):
    code = f"""
import resource
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
try:
    store.put({KEY!r}, np.zeros(10_000), {{}})
except OSError as error:
    print(error.strerror)
"""
    assert start(store, code).communicate()[0] == "File too large\n"
    assert np.array_equal(store.get(KEY), ARRAY)
    assert not list(store.root.rglob("*.partial"))
