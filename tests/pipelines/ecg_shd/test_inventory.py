import os
import shutil

import pytest

from chordae.core.errors import InputError
from chordae.core.workspace import Workspace
from chordae.study.workspace.inventory import link_source, verify_inventory


@pytest.fixture
def source(tmp_path):
    (tmp_path / "source" / "files").mkdir(parents=True)
    for name in ("table.csv", "files/a.dat"):
        (tmp_path / "source" / name).write_text(name)
    return tmp_path / "source"


@pytest.fixture
def workspace(tmp_path, source):
    (workspace := Workspace(tmp_path / "workspace")).root.mkdir()
    link_source(workspace, "study", source, accept_changes=True)
    return workspace


def test_only_hashes_are_tracked(workspace, source):
    (tracked,) = workspace.data("study").iterdir()
    assert bytes(source) not in tracked.read_bytes()
    assert (workspace.source("study") / "files" / "a.dat").samefile(source / "files" / "a.dat")


def test_a_change_stops_the_study_until_it_is_accepted(workspace, source):
    file, before = source / "files" / "a.dat", workspace.inventory("study").read_bytes()
    stat = file.stat()
    file.write_text("files/b.dat")
    os.utime(file, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    (source / "table.csv").rename(source / "other.csv")
    with pytest.raises(InputError, match=r"changed: files/a\.dat; missing: table\.csv; new: other\.csv"):
        verify_inventory(workspace, "study")
    link_source(workspace, "study", source, accept_changes=True)
    verify_inventory(workspace, "study")
    assert workspace.inventory("study").read_bytes() != before


def test_a_source_that_moved_is_found_again_with_the_same_inventory(workspace, source):
    before, moved = workspace.inventory("study").read_bytes(), shutil.move(source, source.with_name("moved"))
    with pytest.raises(InputError, match="chordae source study FOLDER"):
        workspace.source("study")
    link_source(workspace, "study", moved, accept_changes=False)
    assert workspace.source("study").resolve() == moved
    assert workspace.inventory("study").read_bytes() == before
