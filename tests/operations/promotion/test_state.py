"""A workspace's own small files: damaged, half made, untracked, or brought back from a backup."""

import sqlite3
import stat
import zipfile
from contextlib import closing

import pandas as pd
import pytest
from mlflow.store.db import utils

from chordae.cohort.patient_sets import load_patient_sets, save_observed_patients
from chordae.core.errors import InputError
from chordae.core.workspace import Workspace
from chordae.operations.drift.backup import back_up, restore_from
from chordae.operations.drift.scoring_log import ScoringLog
from chordae.study.workspace.inventory import link_source, verify_inventory
from chordae.tracking import server
from chordae.tracking.failed_runs import record_failed_runs
from chordae.training.resumption import delete_finished, read_json, run_directory
from support.commands import call, stages_run
from support.forked import chordae

DAMAGE = pytest.mark.parametrize("damage", [b"", b'{"stu', b"\0\xff\0"])


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "")  # which MLflow sets, so that it is put back
    (tmp_path / "study").mkdir()
    return Workspace(tmp_path / "study")


def written(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def scored(*patients):
    return pd.DataFrame({"patient_id": patients, "exam_id": patients, "content": "0" * 16, "age": 50})


@DAMAGE
def test_what_only_saves_time_may_be_damaged(workspace, tmp_path, damage):
    note = written(workspace.state / "running" / "note", damage or b"\n")
    record_failed_runs(workspace)
    spent = written(workspace.checkpoints / "s.spent", damage)
    delete_finished(workspace.checkpoints, "s")
    assert (note.exists(), spent.exists()) == (False, False)

    written(workspace.checkpoints / "run" / "v1" / "latest.json", damage)
    assert read_json(run_directory(workspace.checkpoints / "run"), "latest.json") is None

    recording = written(tmp_path / "source" / "one.dat", b"1")
    link_source(workspace, "s", recording.parent, accept_changes=True)
    written(workspace.source_link("s").with_suffix(".parquet"), damage)
    recording.write_bytes(b"2")
    with pytest.raises(InputError, match=r"changed: one\.dat"):
        verify_inventory(workspace, "s")


@DAMAGE
def test_a_damaged_recalibration_list_is_as_good_as_none(workspace, damage):
    key = save_observed_patients(workspace, scored("A"))
    written(workspace.state / "recalibrations" / f"{key}.json", damage)
    assert load_patient_sets(workspace, [key]) is None


def test_a_database_whose_making_was_cut_short_is_made_again(workspace, monkeypatch):
    def half_of_it(engine):
        utils.InitialBase.metadata.create_all(engine)
        raise OSError("No space left on device")

    with monkeypatch.context() as full:
        full.setattr(utils, "_initialize_tables", half_of_it)
        with pytest.raises(OSError, match="No space"):
            server.connect(workspace)
    assert not server.local_database(workspace).exists()
    assert server.connect(workspace).search_registered_models() == []


def test_a_damaged_database_says_how_to_rebuild_it(workspace):
    written(server.local_database(workspace), b"no database" * 100)
    with pytest.raises(InputError, match=r"is damaged.*chordae sync"):
        server.connect(workspace)


def test_a_backup_adds_to_what_was_logged_since_and_never_twice(workspace, tmp_path):
    ScoringLog.of(workspace).append("network", "a model", "predict", scored("A", "B"))
    key = save_observed_patients(workspace, scored("A"))
    back_up(workspace, file := tmp_path / "backup.zip")
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    with pytest.raises(InputError, match="Name a new file"):
        back_up(workspace, file)

    other = Workspace(tmp_path)
    ScoringLog.of(other).append("network", "a model", "predict", scored("C"))
    assert [restore_from(other, file) for _ in range(2)] == [
        "2 rows of the scoring log and 1 recalibration",
        "0 rows of the scoring log and 0 recalibrations",
    ]
    log = ScoringLog.of(other).read("network", None, None)
    assert log[["patient_id", "age"]].to_numpy().tolist() == [["A", 50], ["B", 50], ["C", 50]]
    assert load_patient_sets(other, [key]).patients == {"A"}
    with pytest.raises(InputError, match="is damaged"):
        restore_from(other, written(file, file.read_bytes()[:200]))


def test_a_backup_holds_no_trace_of_a_deleted_row(workspace, tmp_path):
    (log := ScoringLog.of(workspace)).append("network", "a model", "predict", scored("kept", "withdrawn"))
    with closing(sqlite3.connect(log.path)) as database:
        database.executescript("PRAGMA secure_delete = 0; DELETE FROM scored WHERE patient_id = 'withdrawn'")
    assert b"withdrawn" in log.path.read_bytes()
    assert back_up(workspace, file := tmp_path / "backup.zip").startswith("1 row ")
    assert b"withdrawn" not in zipfile.Path(file, "scoring-log.db").read_bytes()


def test_the_log_gives_back_each_value_exactly(workspace):
    values = [0.1 + 0.2, 5e-324, -1.7976931348623157e308, float("inf"), float("nan")]
    rows = scored(*"ABCDE").assign(value=values, site='Zürich "\U0001fac0"')
    (log := ScoringLog.of(workspace)).append("network", "a model", "predict", rows)
    pd.testing.assert_frame_equal(log.read("network", None, None)[rows.columns], rows, check_exact=True)


@pytest.mark.slow
def test_a_study_whose_data_dvc_does_not_track_stops_before_any_stage(tmp_path):
    chordae(tmp_path, "init", "study", "--pipeline", "motion-map")
    root = tmp_path / "study"
    (root / "data" / "motion-map.dvc").unlink()
    output = chordae(root, "run", status=2)
    assert ("`dvc add data/motion-map`" in output, stages_run(output)) == (True, [])

    recording = pd.read_csv(root / "data" / "motion-map" / "manifest.csv")["path"][0]
    (root / ".dvcignore").write_text(f"/data/motion-map/{recording}\n")
    call(root, "dvc", "add", "data/motion-map")
    assert "in .dvcignore" in chordae(root, "run", status=2)
