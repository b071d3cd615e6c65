"""No copy of patient data is more readable than its source, and none is offered to git."""

import os
import shutil
import stat
import struct
import subprocess
import tempfile
from pathlib import Path

import pandas as pd
import pytest
from dvc.repo import Repo
from hypothesis import given
from hypothesis import strategies as st

from chordae.cohort.patient_sets import save_patient_set
from chordae.core.workspace import Workspace
from chordae.operations.drift.scoring_log import ScoringLog
from support.commands import call
from support.forked import chordae

STORED = Path(__file__).parents[1] / "released" / "0.1.0"
NOBODY, COLLEAGUES = 65534, 4242
MODES = st.sampled_from([0o700, 0o710, 0o711, 0o750, 0o705, 0o755, 0o770])


@pytest.fixture
def shared():
    """A folder that everyone can reach, which pytest's own are not."""
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        Path(name).chmod(0o755)
        yield Path(name)


def export(folder, mode):
    """Two patients' videos with this mode, and tables that everyone may read."""
    (folder / "scans").mkdir()
    (video,) = (STORED / "recordings" / "lung-mil" / "recordings").iterdir()
    for patient in ("P1", "P2"):
        shutil.copyfile(video, folder / "scans" / f"{patient}_L1.avi").chmod(mode)
    labels = pd.DataFrame({"patient_id": ["P1", "P2"], "tb": [0, 1], "age": [30, 40], "sex": ["F", "M"]})
    labels.assign(seen="2024-01-02").to_csv(folder / "labels.csv", index=False)
    paths = "scans/" + labels["patient_id"] + "_L1.avi"
    labels.assign(path=paths, acquired_at="2024-01-01").to_csv(folder / "manifest.csv", index=False)


def init(folder, *options):
    return chordae(
        folder, "init", "study", "--pipeline=lung-mil", "--data=manifest.csv", "--label=tb", *options
    )


def open_to(path):
    mode = path.stat().st_mode
    return "g" * bool(mode & stat.S_IRWXG) + "o" * bool(mode & stat.S_IRWXO)


def site_cache(workspace):
    with Repo(str(workspace)) as repo:
        return Path(repo.site_cache_dir)


@pytest.mark.parametrize(("mode", "audience"), [(0o600, ""), (0o640, "g"), (0o644, "go")])
@pytest.mark.slow
def test_a_workspace_is_as_open_as_its_recordings(shared, mode, audience):
    export(shared, mode)
    said, study = init(shared), shared / "study"
    copies = [study, *(study / "data").rglob("*"), study / ".dvc" / "cache", study / ".chordae"]
    assert {open_to(path) for path in copies} == {audience}
    assert ("can open" in said) == (audience != "go")
    assert open_to(site_cache(study)) == ""


@pytest.mark.slow
def test_an_inventory_is_as_closed_as_a_folder_above_its_source(shared):
    (source := shared / "mine" / "export").mkdir(parents=True)
    export(source, 0o644)
    source.parent.chmod(0o700)
    options = "--pipeline=lung-mil", f"--data={source}/manifest.csv", "--label=tb", "--in-place"
    chordae(shared, "init", "study", *options)
    assert open_to(shared / "study") == ""


def test_a_restricted_recording_that_comes_later_closes_the_workspace(shared):
    export(shared, 0o644)
    init(shared)
    (shared / "study" / "data" / "lung-mil" / "scans" / "P2_L1.avi").chmod(0o600)
    chordae(shared / "study", "stage", "ingest", "lung-mil")
    written = list((shared / "study" / "results" / "lung-mil" / "ingest").iterdir())
    assert written
    assert {open_to(path) for path in (shared / "study", *written)} == {""}


@pytest.mark.parametrize(
    "command",
    [
        ["manifest", "scans", "--labels=labels.csv", "--on=patient_id", "--out=out.csv"],
        ["link", "manifest.csv", "--labels=dates.csv", "--date=seen", "--out=out.csv"],
        ["inspect", "scans/P1_L1.avi", "--npy=out.npy"],
        ["predict", STORED / "models" / "lung-mil", "new.csv", "--out=out.csv"],
    ],
    ids=lambda command: command[0],
)
def test_what_a_command_writes_is_as_closed_as_what_it_read_and_git_ignores_it(shared, command):
    export(shared, 0o600)
    pd.read_csv(shared / "labels.csv")[["patient_id", "seen"]].to_csv(shared / "dates.csv", index=False)
    (shared / "dates.csv").chmod(0o600)
    stored = pd.read_csv(STORED / "recordings" / "lung-mil" / "manifest.csv")
    stored.assign(path="scans/P1_L1.avi").to_csv(shared / "new.csv", index=False)
    for name in ("dvc.yaml", "params.yaml"):  # a workspace of 0.1.0, whose .gitignore names no table
        shutil.copyfile(STORED / "workspace" / name, shared / name)
    call(shared, "git", "init")
    chordae(shared, *command)
    written = [*shared.glob("out.*"), *shared.glob(".chordae/scoring-log.db")]
    assert {open_to(path) for path in written} == {""}
    untracked = call(shared, "git", "status", "--porcelain")
    assert "labels.csv" in untracked
    assert "out." not in untracked


def with_earlier_output(folder):
    (folder / "out.csv").touch()
    (folder / "out.csv").chmod(0o644)


def with_default_acl(folder):
    """As `setfacl -d -m u::rwx,g::rx,o::rx`, under which the kernel ignores the umask."""
    entries = (struct.pack("<HHi", tag, allowed, -1) for tag, allowed in ((0x01, 7), (0x04, 5), (0x20, 5)))
    try:
        os.setxattr(folder, "system.posix_acl_default", struct.pack("<I", 2) + b"".join(entries))
    except (AttributeError, OSError):
        pytest.skip("this file system has no access control lists")


@pytest.mark.parametrize("prepare", [with_earlier_output, with_default_acl])
@pytest.mark.parametrize(
    "command",
    [
        ["manifest", "scans", "--labels=labels.csv", "--on=patient_id", "--out=out.csv"],
        ["inspect", "scans/P1_L1.avi", "--npy=out.csv"],
    ],
    ids=lambda command: command[0],
)
def test_an_output_takes_no_mode_from_where_it_is_written(shared, command, prepare):
    export(shared, 0o600)
    prepare(shared)
    chordae(shared, *command)
    assert (shared / "out.csv").stat().st_size
    assert open_to(shared / "out.csv") == ""


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder to any group")
def test_a_folder_for_a_report_gives_its_own_group(shared):
    from chordae.core.privacy import group_of_new

    (out := shared / "out").mkdir()
    os.chown(out, 0, COLLEAGUES)
    out.chmod(0o2775)
    assert group_of_new(out) == COLLEAGUES


@pytest.mark.parametrize(("before", "audience"), [(None, ""), (0o755, ""), (0o770, "g")])
def test_whom_a_calibrator_was_fitted_on_is_as_closed_as_the_scoring_log(shared, before, audience):
    workspace = Workspace(shared)
    if before:
        workspace.recalibrations.mkdir(parents=True)
        workspace.recalibrations.chmod(before)
    save_patient_set(workspace, ["P1"], [])
    assert open_to(workspace.recalibrations) == audience


@pytest.mark.parametrize(("before", "audience"), [(None, ""), (0o644, ""), (0o660, "g")])
def test_the_scoring_log_is_never_open_to_everyone(tmp_path, before, audience):
    log = ScoringLog(tmp_path / "log.db")
    if before:
        shutil.copyfile(STORED / "workspace" / ".chordae" / "scoring-log.db", log.path).chmod(before)
    assert len(log.names()) == bool(before)
    assert open_to(log.path) == audience


def test_git_ignores_a_table_that_the_user_saves_in_a_workspace(shared):
    export(shared, 0o644)
    init(shared)
    for name in ("scores.csv", "outcomes.xlsx", "requirements.txt"):
        (shared / "study" / name).write_text("P1")
    assert call(shared / "study", "git", "status", "--porcelain") == "?? requirements.txt\n"


@pytest.mark.parametrize("name", ["a b.csv ", "[P1]*.csv", "#1", "!x", "back\\slash", "Müller?"])
def test_only_the_named_file_is_kept_out_of_git(tmp_path, name):
    from chordae.core.privacy import keep_out_of_git

    call(tmp_path, "git", "init")
    for each in (name, "P.csv", "Müllers"):
        (tmp_path / each).touch()
    for _ in range(2):
        keep_out_of_git(tmp_path, tmp_path / name)
    assert call(tmp_path, "git", "ls-files", "-z", "-o", "--exclude-standard") == "Müllers\0P.csv\0"
    assert (tmp_path / ".git" / "info" / "exclude").read_text().count("\n/") == 1


@pytest.mark.skipif(
    os.geteuid() != 0 or not shutil.which("setpriv"),
    reason="it takes root and setpriv to ask as another user",
)
@given(outer=MODES, inner=MODES, file=MODES, groups=st.tuples(*[st.sampled_from([0, COLLEAGUES])] * 3))
def test_the_kernel_lets_nobody_read_a_copy_who_cannot_read_its_source(outer, inner, file, groups):
    from chordae.core.privacy import umask_for

    def can_read(group, path):  # subprocess's own `user` would fork this whole large process
        other = ["setpriv", f"--reuid={NOBODY}", f"--regid={group}", "--clear-groups"]
        return not subprocess.run([*other, "test", "-r", path]).returncode

    def readers(path):
        return {group for group in (NOBODY, COLLEAGUES, 0) if can_read(group, path)}

    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        (base := Path(name)).chmod(0o755)
        (source := base / "a" / "b" / "source").parent.mkdir(parents=True)
        source.touch()
        for path, mode, group in zip((source, *source.parents), (file, inner, outer), groups, strict=False):
            os.chown(path, 0, group)
            path.chmod(mode)
        (link := base / "link").symlink_to(source)
        (copy := base / "copy").touch()
        os.chown(copy, 0, COLLEAGUES)
        copy.chmod(0o644 & ~umask_for([link], COLLEAGUES))
        assert readers(copy) <= readers(source)
        assert len(readers(source)) < 3 or len(readers(copy)) == 3
