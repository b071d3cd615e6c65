import json

import numpy as np
import pytest
from typer.testing import CliRunner

from chordae.cli.store import app
from chordae.core.workspace import KEYS_FILE, Workspace
from chordae_store import key_of

CITED, UNCITED = key_of(name="cited"), key_of(name="uncited")


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "dvc.yaml").touch()
    (tmp_path / "params.yaml").touch()
    workspace = Workspace.find()
    listing = workspace.results("study") / "prepare" / KEYS_FILE
    listing.parent.mkdir(parents=True)
    listing.write_text(json.dumps({"resnet": {"video": CITED}}))
    store = workspace.store()
    store.put(CITED, np.zeros(4), {"encoder": "resnet"})
    store.put(UNCITED, np.zeros(4), {"encoder": "vit"})
    return store


def run(*arguments):
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0
    return result.output


def test_list_counts_entries_and_citations_by_description(store):
    rows = [line.split() for line in run("list").splitlines()[2:]]
    assert [(row[0], row[1], row[-1]) for row in rows] == [
        ("1", "1", "encoder=resnet"),
        ("1", "0", "encoder=vit"),
    ]


def test_verify_removes_what_is_damaged_and_says_what_follows(store):
    assert "2 entries: none damaged" in run("verify")
    store.path(CITED).write_bytes(b"damaged")
    assert "illegible" in run("list")
    assert f"removed {CITED}\nThe next stage that needs a removed entry rebuilds it" in run("verify")
    assert store.keys() == [UNCITED]
    assert "Cited but absent: 1 entry" in run("list")


def test_prune_removes_what_no_study_cites_unless_it_is_a_dry_run(store):
    assert "Would remove 1 entry" in run("prune", "--dry-run")
    assert len(store.keys()) == 2
    assert "Removed 1 entry" in run("prune")
    assert store.keys() == [CITED]
