"""Reading MLflow's tables directly gives MLflow's answer, or none."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import chdir, closing
from pathlib import Path

import pytest
from mlflow.store.db.utils import _get_latest_schema_revision

from chordae.core.errors import InputError
from chordae.core.hashing import folder_hash
from chordae.core.workspace import Workspace
from chordae.model.saved import save_calibrators
from chordae.tasks.binary.operating_point import Calibrator
from chordae.tracking.history.document import History
from chordae.tracking.importing import register_folder
from chordae.tracking.local_lookup import SCHEMA, local_version
from chordae.tracking.lookup import name_and_number
from chordae.tracking.server import connect, local_database
from chordae.tracking.versions import download_version

RELEASED = Path(__file__).parents[1] / "released" / "0.1.0"
PREDICT = """
import sys
import chordae
chordae.predict("ecg@champion", sys.argv[1])
assert not (slow := {"mlflow", "numba", "scipy", "pydicom", "dvc"} & set(sys.modules)), slow
"""


@pytest.fixture(scope="module")
def two_versions(tmp_path_factory):
    with chdir(root := tmp_path_factory.mktemp("workspace")):
        for name in ("dvc.yaml", "params.yaml"):
            Path(name).touch()
        folder = shutil.copytree(RELEASED / "models" / "ecg-shd", root / "model")
        register_folder(folder, "ecg", {"kind": "test"})
        save_calibrators(folder, {"tall": Calibrator(0, 1)}, synthetic=False)
        register_folder(folder, "ecg", {"kind": "test"})
    return root


@pytest.fixture(autouse=True)
def workspace(two_versions, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(two_versions, tmp_path / "a 100% copy?"))
    return Workspace.find()


def test_the_queries_are_for_the_installed_mlflow():
    assert _get_latest_schema_revision() == SCHEMA, "Check the queries against the new tables, and say so."


def test_an_alias_is_followed_at_once():
    client = connect()
    for number in (1, 2, 1):
        client.set_registered_model_alias("ecg", "champion", str(number))
        found, theirs = local_version("ecg", "champion", None), client.get_model_version("ecg", str(number))
        assert found == local_version("ecg", None, str(number))
        assert (found.number, found.run_tags) == (number, client.get_run(theirs.run_id).data.tags)
        assert folder_hash(found.download()) == folder_hash(download_version(client, theirs)) == found.sha256


def test_what_is_gone_or_never_was_is_mlflows_to_explain():
    connect().delete_model_version("ecg", "1")
    for reference in ("ecg@champion", "ecg/1", "ecg/3", "ecg@Other", "other/2"):
        with pytest.raises(InputError, match="MLflow says"):
            name_and_number(reference)


def test_a_later_history_is_left_to_mlflow(workspace):
    later = History(revision=9, created=0, last_version=2, aliases={}, tags={}, versions=[], decisions=[])
    workspace.history("ecg").parent.mkdir(parents=True, exist_ok=True)
    later.save(workspace.history("ecg"))
    assert local_version("ecg", "champion", None) is None


def test_another_schema_is_left_to_mlflow(workspace):
    with closing(sqlite3.connect(local_database(workspace))) as database, database:
        database.execute("UPDATE alembic_version SET version_num = 'other'")
    assert local_version("ecg", "champion", None) is None


@pytest.mark.parametrize("setting", ["MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI"])
def test_another_registry_is_left_to_mlflow(setting, monkeypatch):
    monkeypatch.setenv(setting, "sqlite:///elsewhere.db")
    assert local_version("ecg", "champion", None) is None


def test_one_ecg_is_scored_without_the_slow_imports():
    subprocess.run([sys.executable, "-c", PREDICT, RELEASED / "recordings" / "ecg-shd"], check=True)
