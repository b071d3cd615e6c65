"""The history of a workspace that 0.1.0 ran, retrained, promoted, recalibrated and rolled back.

Version 1 is its champion. Its outputs are those of version 2, which was rolled back. Version 3 is undecided.
"""

import json
import re
import shutil
import socket
import sys
import tarfile
from pathlib import Path

import pandas as pd
import pytest

from chordae.cohort.patient_sets import load_patient_sets
from chordae.core.errors import InputError
from chordae.core.hashing import dvc_hash
from chordae.core.workspace import Workspace
from chordae.operations.jobs import results
from chordae.operations.jobs.histories import histories_of
from chordae.operations.jobs.remote import Remote
from chordae.study.loading import load_study
from chordae.study.publishing import check_histories, publish
from chordae.study.workspace.inventory import _listed
from chordae.tracking import server
from chordae.tracking.decisions.locks import run_lock
from chordae.tracking.dvc import in_cache
from chordae.tracking.history.saving import record_history
from chordae.tracking.lookup import download_model, predictions_of
from released.living import ARCHIVE, NAME
from support.clinic import client_of
from support.commands import call
from support.forked import chordae
from support.histories import clone_of, commit, standing_of

pytestmark = pytest.mark.slow
STORED = Path(__file__).with_name("0.1.0")
RECORDING, SCORES = STORED / "recordings" / NAME, json.loads((STORED / "lived.json").read_bytes())
ROLL_FORWARD = "rollback", "--to", "2", "--reason", "It was sound"


def unpacked(folder):
    with tarfile.open(STORED / ARCHIVE) as archive:
        archive.extractall(folder, filter="data")
    config = folder / "study" / ".dvc" / "config"
    config.write_text(config.read_text().replace("/srv/shelf", "../../shelf"))
    call(folder / "study", "git", "init", "--initial-branch=main")
    commit(folder / "study")
    return folder / "study"


@pytest.fixture(scope="module")
def adopted(tmp_path_factory):
    root = unpacked(tmp_path_factory.mktemp("adopted"))
    before = standing_of(root, NAME)
    (root / "registry").mkdir()
    (root / "registry" / "patients.txt").write_text("SYN-001")
    assert "has versions 1, 2, 3, and version 1 is the champion" in chordae(root, "sync")
    assert standing_of(root, NAME) == before
    assert "?? registry/patients.txt" in call(root, "git", "status", "--porcelain"), "it is not staged"
    (root / "registry" / "patients.txt").unlink()
    commit(root)
    call(root, "dvc", "push")
    chordae(clone_of(root, root.with_name("clone")), "sync")
    return root.parent


@pytest.fixture
def origin(adopted, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "")  # which MLflow sets, so that it is put back
    monkeypatch.chdir(shutil.copytree(adopted, tmp_path / "all") / "study")
    return Path.cwd()


@pytest.fixture
def clone(origin):
    call(origin.with_name("clone"), "git", "remote", "set-url", "origin", origin)
    return origin.with_name("clone")


def sync(root):
    return record_history(server.connect(Workspace(root)), Workspace(root))


def champion_of(root):
    return standing_of(root, NAME)["aliases"].get("champion")


def scores_of(root, model):
    chordae(root, "predict", model, RECORDING, "--out", "../scores.csv")
    return pd.read_csv(root.with_name("scores.csv"))[["raw_tall", "p_tall"]].iloc[0].to_dict()


def test_a_clone_has_its_history_and_each_version_gives_its_own_scores(origin, clone):
    assert standing_of(clone, NAME) == standing_of(origin, NAME)
    assert call(clone, "git", "status", "--porcelain") == ""
    for model, version in ((f"{NAME}@champion", "1"), (f"{NAME}/3", "3")):
        assert scores_of(clone, model) == pytest.approx(SCORES[version], abs=1e-5)
    assert "SYN-" not in call(origin, "git", "log", "--patch")


def test_its_other_files_still_open(origin):
    workspace = Workspace(origin)
    assert len(_listed(workspace.inventory(NAME))) == 2 * 70 + 1
    (roster,) = (origin / ".chordae" / "recalibrations").iterdir()
    assert load_patient_sets(workspace, [roster.stem]).patients == {"SYN-900"}
    assert results.fetch(Remote(workspace, NAME)).status == 0


def test_a_command_that_commits_new_versions_pushes_their_files_and_commits_nothing_else(tmp_path):
    root = unpacked(tmp_path)
    (root / "notes.txt").write_text("Unfinished")
    call(root, "git", "add", "notes.txt")
    chordae(root, *ROLL_FORWARD)
    assert call(root, "git", "status", "--porcelain") == "A  notes.txt\n"
    call(root, "git", "clone", root, tmp_path / "clone")
    assert "version 2 is the champion" in chordae(tmp_path / "clone", "sync")


def test_a_rollback_holds_though_the_remote_and_git_refuse(tmp_path):
    root = unpacked(tmp_path)
    (tmp_path / "shelf" / "files").write_text("in the way")
    (hook := root / ".git" / "hooks" / "pre-commit").write_text("#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)
    output = chordae(root, *ROLL_FORWARD)
    assert ("run `dvc push`" in output, "git would not commit" in output, champion_of(root)) == (
        True,
        True,
        2,
    )


def test_the_demo_keeps_its_history_out_of_git(tmp_path):
    root = unpacked(tmp_path)
    demo = (Path(__file__).parents[2] / "dvc.yaml").read_text()
    (root / "dvc.yaml").write_text(re.sub(r"studies: \[.*\]", f"studies: [{NAME}]", demo))
    Workspace(root).pointer(NAME).unlink()
    commit(root)
    chordae(root, *ROLL_FORWARD)
    assert call(root, "git", "status", "--porcelain") == "?? registry/\n"
    shutil.rmtree(root / ".chordae")
    assert "version 2 is the champion" in chordae(root, "sync")


def test_a_server_that_is_away_holds_up_no_training(origin, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
        monkeypatch.setattr(server, "connect", lambda *_: pytest.fail("its client would retry for minutes"))
        with run_lock(Workspace(origin)):
            check_histories(Workspace(origin), [NAME])


def test_a_database_that_lies_where_a_sign_cut_its_path_is_brought_in(tmp_path):
    root = unpacked(tmp_path).rename(tmp_path / "which?study")
    server.local_database(Workspace(root)).rename(tmp_path / "which")
    assert "has versions 1, 2, 3, and version 1 is the champion" in chordae(root, "sync")


def test_a_clone_that_was_not_given_the_history_crowns_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "")
    monkeypatch.chdir(root := unpacked(tmp_path))
    shutil.rmtree(root / ".chordae")
    for _ in range(2):
        assert publish(Workspace(root), load_study(root / "params.yaml", NAME)).champion is None
        (root / ".chordae" / "mlflow" / f"{NAME}.receipt.json").unlink()


@pytest.mark.parametrize("receipt", [b"", b'{"stamp', b"[]", b"\0\xff"])
def test_a_damaged_receipt_is_as_good_as_none(origin, receipt):
    (origin / ".chordae" / "mlflow" / f"{NAME}.receipt.json").write_bytes(receipt)
    publication = publish(Workspace(origin), load_study(origin / "params.yaml", NAME))
    assert (publication.version, publication.champion) == (2, 1)


def test_dvc_gc_spares_what_each_version_needs(origin):
    predictions = standing_of(origin, NAME)["versions"][1][2]["dvc.predictions.csv"]
    call(origin, "dvc", "gc", "--workspace", "--cloud", "--force")
    shutil.rmtree(origin.with_name("shelf"))
    for folder in (".chordae", *origin.glob("registry/*/*/*/")):
        shutil.rmtree(origin / folder)
    assert (download_model(f"{NAME}@champion") / "weights.safetensors").exists()
    assert dvc_hash(predictions_of(f"{NAME}@champion")) == predictions
    for _, _, run in standing_of(origin, NAME)["versions"].values():
        assert in_cache(Workspace(origin), run["dvc.ledger.json"])


def test_a_pull_brings_later_decisions_and_an_old_checkout_undoes_none(origin, clone):
    client_of(origin).set_registered_model_alias(NAME, "pilot", "3")
    chordae(origin, *ROLL_FORWARD)
    call(clone, "git", "pull")
    assert scores_of(clone, f"{NAME}@champion") == pytest.approx(SCORES["2"], abs=1e-5)
    assert standing_of(clone, NAME) == standing_of(origin, NAME)
    call(clone, "git", "checkout", "HEAD~")
    sync(clone)
    assert champion_of(clone) == 2
    assert call(clone, "git", "diff", "main") == ""


def test_clones_that_diverge_are_told_so_and_can_go_on_with_either_history(origin, clone):
    chordae(origin, *ROLL_FORWARD)
    chordae(clone, "promote", f"{NAME}/3", "--override", "--reason", "A drill")
    assert "CONFLICT" in call(
        clone, "git", "-c", "user.name=a", "-c", "user.email=a@b", "pull", "--no-rebase", status=1
    )
    with pytest.raises(InputError, match="two clones have diverged"):
        sync(clone)
    call(clone, "git", "checkout", "origin/HEAD", "--", "registry")
    with pytest.raises(InputError, match=r"MLflow has 'override: version 3'.*has 'rollback: version 2'"):
        sync(clone)
    assert champion_of(clone) == 3
    shutil.rmtree(clone / ".chordae" / "mlflow")
    chordae(clone, "sync")
    assert standing_of(clone, NAME) == standing_of(origin, NAME)


def test_an_alias_that_was_moved_by_hand_is_not_overwritten_by_a_pull(origin, clone):
    client_of(origin).set_registered_model_alias(NAME, "pilot", "3")
    sync(origin)
    commit(origin)
    client_of(clone).set_registered_model_alias(NAME, "champion", "2")
    call(clone, "git", "pull")
    with pytest.raises(InputError, match="MLflow has other aliases"):
        sync(clone)


def test_a_deleted_version_is_freed_and_its_number_is_not_given_again(origin, clone):
    client_of(origin).delete_model_version(NAME, "2")
    sync(origin)
    assert len(Workspace(origin).version_pointers()) == 4
    commit(origin)
    call(clone, "git", "pull")
    sync(clone)
    assert standing_of(clone, NAME) == standing_of(origin, NAME)
    shutil.rmtree(clone / ".chordae")
    assert "has versions 1, 3," in chordae(clone, "sync")


def test_versions_that_were_never_pushed_are_named_and_nothing_else_is_served(origin, clone):
    for folder in (clone / ".chordae", clone / ".dvc" / "cache", origin.with_name("shelf") / "files"):
        shutil.rmtree(folder)
    for folder in clone.glob("registry/*/*/*/"):
        shutil.rmtree(folder)
    output = chordae(clone, "predict", f"{NAME}@champion", RECORDING, "--out", "../scores.csv", status=2)
    assert "`dvc push` where the versions were made" in output


def test_a_rebuild_that_is_killed_is_completed_and_never_shows_another_champion(origin, clone):
    shutil.rmtree(clone / ".chordae")
    killing = Path(__file__).parents[1] / "operations" / "promotion" / "killing.py"
    output = call(
        clone, sys.executable, killing, "restore_run:create_run|create_model_version|model_alias", "sync"
    )
    *kills, last = (json.loads(line) for line in output.splitlines() if line.startswith("{"))
    assert {"restore_run:create_run", "add_version:create_model_version"} <= {
        each["killed_at"] for each in kills
    }
    assert all(kill["champions"] in ([], [1]) for kill in kills)
    assert (last["exit"], standing_of(clone, NAME)) == (0, standing_of(origin, NAME))


def test_clones_share_a_server_which_a_reader_never_changes(origin, clone, tmp_path):
    database = tmp_path / "server" / ".chordae" / "mlflow" / "mlflow.db"
    shutil.copytree(origin / ".chordae" / "mlflow", database.parent)
    shared = {"MLFLOW_TRACKING_URI": f"sqlite:///{database}"}
    chordae(origin, *ROLL_FORWARD)  # away from the server
    chordae(origin, "predict", f"{NAME}@champion", RECORDING, "--out", "../scores.csv", **shared)
    assert champion_of(tmp_path / "server") == 1
    for root in (origin, clone):
        assert "version 2 is the champion" in chordae(root, "sync", **shared)
    assert Workspace(clone).history(NAME).read_text() == Workspace(origin).history(NAME).read_text()


def test_another_study_of_the_same_name_cannot_join_it_on_a_server(origin, tmp_path):
    other = tmp_path / "other"
    (other / "data").mkdir(parents=True)
    for name in ("dvc.yaml", "params.yaml"):
        shutil.copy(origin / name, other)
    call(other, "git", "init")
    call(other, "dvc", "init")
    output = chordae(other, "run", status=2, MLFLOW_TRACKING_URI=client_of(origin).tracking_uri)
    assert f"the MLflow server has a model {NAME}" in output


def test_a_jobs_history_reaches_its_client_and_the_next_job(origin, clone, tmp_path):
    next_job = shutil.copytree(clone, clone.with_name("next"))
    shutil.rmtree(clone / "registry")
    shutil.rmtree(clone / ".chordae")
    chordae(origin, *ROLL_FORWARD)
    job = Remote(Workspace(origin), NAME)
    results.publish(job, results.Results("first", "", 0, job.stages(), None, histories_of(job.workspace)))
    results.fetch(Remote(Workspace(clone), NAME))
    for folder in (next_job / ".dvc" / "cache", next_job / "registry"):
        shutil.rmtree(folder)
    results.start_from_published(bare := Remote(Workspace(next_job), NAME))
    bare.push()  # of versions whose files it never held
    for root in (clone, next_job):
        assert histories_of(Workspace(root)) == histories_of(job.workspace)
    assert "version 2 is the champion" in chordae(clone, "sync")


def test_workspaces_whose_paths_differ_after_a_sign_have_a_registry_each(origin):
    roots = [shutil.copytree(origin, origin.with_name(name)) for name in ("a?b %41#é", "a?c", "a?b A#é")]
    shutil.rmtree(roots[0] / ".chordae" / "mlflow")
    chordae(roots[0], *ROLL_FORWARD)
    assert "version 1 is the champion" in chordae(roots[1], "sync")
    assert [champion_of(root) for root in roots] == [2, 1, 1]
    assert scores_of(roots[0], f"{NAME}@champion") == pytest.approx(SCORES["2"], abs=1e-5)


def test_a_moved_workspace_loads_its_own_model_by_the_documented_call(origin):
    moved = origin.rename(origin.with_name("moved? 100%41 #2"))
    script = (
        "import mlflow, pandas; mlflow.set_tracking_uri('sqlite:///.chordae/mlflow/mlflow.db');"
        f"model = mlflow.pyfunc.load_model('models:/{NAME}@champion');"
        f"rows = pandas.read_csv('{RECORDING}/manifest.csv', dtype=str).assign(path='{RECORDING}/e23.hea');"
        "print(model.predict(rows)['p_tall'].iloc[0])"
    )
    output = call(moved, sys.executable, "-c", script, MLFLOW_DISABLE_TELEMETRY="true")
    assert float(output.split()[-1]) == pytest.approx(SCORES["1"]["p_tall"], abs=1e-5)
