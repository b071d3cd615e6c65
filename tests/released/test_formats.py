"""What is stored says which format it has, and an earlier MLflow's database still opens."""

import json
import sqlite3
from contextlib import chdir, closing

import pytest
from alembic import command
from mlflow.store.db import utils
from mlflow.store.tracking.dbmodels.initial_models import Base
from sqlalchemy import create_engine

from chordae.cohort.cohort import Cohort
from chordae.cohort.ledger import Ledger
from chordae.core.errors import InputError
from chordae.core.workspace import Workspace
from chordae.model.saved import load_model
from chordae.tracking import server


def find_workspace(folder):
    (folder / "params.yaml").touch()
    with chdir(folder):
        Workspace.find()


@pytest.mark.parametrize(
    ("name", "content", "load"),
    [
        ("dvc.yaml", "vars:\n  - chordae_format: 2\n", find_workspace),
        ("format", "2", Cohort.load),
        ("ledger.json", '{"format": 2}', lambda folder: Ledger.load(folder / "ledger.json")),
        ("model.json", json.dumps({"format": 1, "pipeline": "ecg-shd", "pipeline_format": 2}), load_model),
    ],
)
def test_a_later_format_is_refused(tmp_path, name, content, load):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match="has format 2, and this release reads 1: upgrade"):
        load(tmp_path)


def test_a_later_model_is_refused(tmp_path):
    (tmp_path / "model.json").write_text('{"format": 3}')
    with pytest.raises(InputError, match="has format 3, and this release reads 2: upgrade"):
        load_model(tmp_path)


def test_an_earlier_mlflows_database_is_copied_and_migrated(tmp_path, monkeypatch):
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    database = server.local_database(workspace := Workspace(tmp_path))
    database.parent.mkdir(parents=True)
    Base.metadata.create_all(create_engine(uri := f"sqlite:///{database}"))
    command.upgrade(utils._get_alembic_config(uri), "+12")
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.execute(
            "INSERT INTO experiments (experiment_id, name, lifecycle_stage) VALUES (7, 'old', 'active')"
        )
    before = database.read_bytes()
    assert server.connect(workspace).get_experiment("7").name == "old"
    assert [copy.read_bytes() for copy in database.parent.glob("mlflow-*.db")] == [before]
