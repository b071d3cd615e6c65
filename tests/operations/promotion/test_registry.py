"""Moves, leases and pages, on a real MLflow whose versions hold no model."""

import json
import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from dataclasses import replace
from pathlib import Path
from threading import Barrier

import pytest
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from chordae.core.errors import BusyError, InputError
from chordae.core.workspace import Workspace
from chordae.operations.promotion.manual import SignOff, promote, rollback
from chordae.operations.promotion.webhook import check_address, post
from chordae.tracking import server
from chordae.tracking.decisions import lease
from chordae.tracking.decisions.champion import change_champion, finish_interrupted_change, set_first_champion
from chordae.tracking.decisions.journal import Journal
from chordae.tracking.decisions.locks import retrain_lock
from chordae.tracking.decisions.records import Action, ChampionChange
from support.commands import call

SIGNED = SignOff("A reviewer", "A drill")


def register(client, versions=4):
    client.create_registered_model("heart")
    for _ in range(versions):
        client.create_model_version("heart", "nowhere")


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    root = tmp_path_factory.mktemp("registry")
    (root / "dvc.yaml").touch()
    (root / "params.yaml").write_text("other: {}")
    (database := server.local_database(Workspace(root))).parent.mkdir(parents=True)
    register(MlflowClient(f"sqlite:///{database}", f"sqlite:///{database}"))
    return root


@pytest.fixture
def journal(template, tmp_path, monkeypatch):
    workspace = Workspace(shutil.copytree(template, tmp_path / "here"))
    monkeypatch.chdir(workspace.root)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "")  # which MLflow sets, so that it is put back
    journal = Journal.open(server.connect(workspace), workspace, "heart")
    set_first_champion(journal, 1)
    return journal


@pytest.fixture
def clones(journal, tmp_path, monkeypatch):
    """They share no file, only MLflow."""
    monkeypatch.setenv("MLFLOW_TRACKING_URI", journal.client.tracking_uri)
    monkeypatch.setattr(lease, "BEAT", 0.1)
    return [replace(journal, workspace=Workspace(tmp_path / f"clone-{number}")) for number in range(4)]


def override(journal, *versions):
    for version in versions:
        promote(journal.workspace, f"heart/{version}", SIGNED, override=True)


def test_rollbacks_walk_back_and_never_return_to_what_was_rolled_back(journal):
    override(journal, 2, 3)
    assert rollback(journal.workspace, "heart", SIGNED).champion == 2
    override(journal, 4)
    assert [rollback(journal.workspace, "heart", SIGNED).champion for _ in range(2)] == [2, 1]
    with pytest.raises(InputError, match="no champion to return to"):
        rollback(journal.workspace, "heart", SIGNED)
    assert rollback(journal.workspace, "heart", SIGNED, to=3).champion == 3


def test_a_rollback_passes_over_a_deleted_version(journal):
    override(journal, 2, 3)
    journal.client.delete_model_version("heart", "2")
    assert rollback(journal.workspace, "heart", SIGNED).champion == 1


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (lambda here: rollback(here, "heart", SignOff()), "give --reason"),
        (lambda here: rollback(here, "heart", SIGNED, to=4), "not a former champion"),
        (lambda here: rollback(here, "lung", SIGNED), "no model 'lung'"),
        (lambda here: rollback(here, "heart' or 1", SIGNED), "cannot be a name"),
        (lambda here: promote(here, "heart", SIGNED), "has no challenger"),
        (lambda here: promote(here, "heart/9", SIGNED, override=True), "not found"),
        (lambda here: promote(here, "heart@champion", SIGNED), "champion already"),
        (lambda here: promote(here, "heart/2", SIGNED), "the gate has not compared"),
        (lambda here: promote(here, "heart/2", SignOff(why="x" * 501), override=True), "at most 500"),
    ],
)
def test_what_cannot_be_done_is_refused_and_moves_nothing(journal, command, cause):
    with pytest.raises(InputError, match=cause):
        command(journal.workspace)
    assert (journal.alias("champion"), len(journal.all(ChampionChange, None))) == (1, 1)


def test_a_move_is_dropped_if_the_champion_has_changed_since_it_was_decided(journal):
    override(journal, 2)
    with pytest.raises(BusyError, match="became version 2 meanwhile"):
        change_champion(
            journal,
            ChampionChange(action=Action.PROMOTION, version=3, previous=1, who="the gate", why="passed"),
        )
    set_first_champion(journal, 3)
    assert [move.version for move in journal.all(ChampionChange)] == [1, 2]


def test_a_page_keeps_what_a_person_wrote_and_shows_a_reason_as_text(journal):
    journal.client.update_model_version("heart", "2", "Trained for the northern clinics.")
    promote(journal.workspace, "heart/2", SignOff(why="<img src=x> | [a](b)\n# c"), override=True)
    rollback(journal.workspace, "heart", SIGNED)
    page = journal.client.get_model_version("heart", "2").description
    assert page.startswith("Rolled back")
    assert page.count("Trained for the northern clinics.") == 1
    assert "&#60;img src=x&#62; &#124; &#91;a&#93;(b) # c" in page


def test_a_model_that_is_deleted_and_made_again_starts_with_no_history(journal):
    override(journal, 2)
    journal.client.delete_registered_model("heart")
    register(journal.client, versions=1)
    set_first_champion(journal, 1)
    assert [move.version for move in journal.all(ChampionChange)] == [1]


@pytest.mark.study
@pytest.mark.slow
def test_a_kill_after_any_write_of_a_move_leaves_one_champion_and_a_true_record(journal):
    root, killing = journal.workspace.root, Path(__file__).with_name("killing.py")
    output = call(
        root, sys.executable, killing, ".", "promote", "heart/2", "--override", "--reason", "A drill"
    )
    *kills, _ = (json.loads(line) for line in output.splitlines() if line.startswith("{"))
    assert {"change_champion:set_registered_model_alias", "update_version_page:update_model_version"} <= {
        kill["killed_at"] for kill in kills
    }
    assert all(kill["champions"] in ([1], [2]) for kill in kills)
    finish_interrupted_change(journal)
    assert [(move.previous, move.version) for move in journal.all(ChampionChange)] == [(None, 1), (1, 2)]
    standings = [journal.client.get_model_version("heart", number).tags["standing"] for number in "12"]
    assert standings == ["former champion", "champion by override"]


def test_of_clones_that_start_at_once_just_one_retrains(clones):
    start, holders, turned_away = Barrier(len(clones)), [], []

    def attempt(journal):
        start.wait()
        try:
            with retrain_lock(journal):
                holders.append(journal)
                deadline = time.monotonic() + 60
                while len(holders + turned_away) < len(clones) and time.monotonic() < deadline:
                    time.sleep(0.05)
        except BusyError:
            turned_away.append(journal)

    with ThreadPoolExecutor(len(clones)) as pool:
        list(pool.map(attempt, clones))
    assert (len(holders), len(turned_away)) == (1, 3)
    with retrain_lock(turned_away[0]) as require_held:
        require_held()


def test_a_silent_lease_is_taken_over_and_its_holder_then_stops(clones, monkeypatch):
    def out_of_reach(*_):
        raise MlflowException("no answer")

    silent = replace(clones[0], client=copy(clones[0].client))
    silent.client.set_tag = out_of_reach
    monkeypatch.setattr(lease, "EXPIRY", 0.5)
    with (
        retrain_lock(silent) as still_holds,
        retrain_lock(clones[1]),
        pytest.raises(BusyError, match="has taken over"),
    ):
        still_holds()


def test_a_lease_that_died_in_this_very_workspace_is_not_waited_for(clones, monkeypatch):
    monkeypatch.setattr(lease, "EXPIRY", 3600)
    with monkeypatch.context() as dying:
        dying.setattr(lease, "_close", lambda *_: None)
        with retrain_lock(clones[0]):
            pass
    (dead,) = lease._leases(clones[0], "retrain")
    with retrain_lock(clones[0]):
        assert dead not in lease._leases(clones[0], "retrain")


@pytest.mark.parametrize(
    ("status", "tries", "warns"), [(204, 1, False), (302, 1, True), (403, 1, True), (503, 3, True)]
)
def test_a_webhook_that_fails_gives_a_warning_without_its_address(webhook, capsys, status, tries, warns):
    webhook.posted.clear()
    post(f"{webhook.url}/{status}/secret", {"outcome": "promoted"})
    assert webhook.posted == [{"outcome": "promoted"}] * tries
    warning = capsys.readouterr().err
    assert (bool(warning), "secret" in warning) == (warns, False)


@pytest.mark.parametrize(
    "address", ["summary.json", "file:///summary.json", "http://", "http://127.0.0.1:port"]
)
def test_a_webhook_must_be_a_web_address(address):
    with pytest.raises(InputError, match="http"):
        check_address(address)
