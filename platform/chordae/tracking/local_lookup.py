"""Looks a version up in the workspace's own database, without the two seconds that importing MLflow takes.

It reads MLflow's tables anew each time, so no answer is stale. Whatever is out of the ordinary, such as a
history to restore, a schema to migrate or an unknown name, is left to MLflow.
"""

import os
import shutil
import sqlite3
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from chordae.core.workspace import Workspace
from chordae.tracking.artifacts import ROOT
from chordae.tracking.history.bookmark import Bookmark
from chordae.tracking.history.document import History
from chordae.tracking.server import local_database, server_uri
from chordae.tracking.versions import HASH_TAG, LATEST_RUN_TAG, checked_copy

SCHEMA = "a8f7c2d654e9"  # the revision of MLflow's tables that these queries were checked against
_OF_MODEL = "workspace = 'default' AND name = :name"
_VERSION = f"""
    SELECT version, run_id, storage_location FROM model_versions
    WHERE {_OF_MODEL} AND current_stage != 'Deleted_Internal' AND version = coalesce(
        CAST(:number AS INTEGER),
        (SELECT version FROM registered_model_aliases WHERE {_OF_MODEL} AND alias = :alias)
    )
"""
_MODEL_TAGS = f"SELECT key, value FROM registered_model_tags WHERE {_OF_MODEL}"
_VERSION_TAGS = f"SELECT key, value FROM model_version_tags WHERE {_OF_MODEL} AND version = :number"
_RUN_TAGS = "SELECT key, value FROM tags WHERE run_uuid = :run"


@dataclass(frozen=True)
class LocalVersion:
    name: str
    number: int
    sha256: str | None
    run_tags: dict[str, str]  # of its latest run
    artifacts: Path

    def download(self) -> Path:
        def copy(folder: str) -> None:
            shutil.copytree(self.artifacts, Path(folder, "artifacts"))

        return checked_copy(("", str(self.artifacts)), copy, self.sha256, f"{self.name}/{self.number}")


def local_version(name: str, alias: str | None, number: str | None) -> LocalVersion | None:
    """None where MLflow must be asked."""
    if server_uri() or os.environ.get("MLFLOW_REGISTRY_URI"):
        return None
    file = local_database(workspace := Workspace.find())
    address = f"{file.absolute().as_uri()}?mode=ro"
    with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True)) as database:
        database.execute("BEGIN")  # so that all queries see one state
        asked = {"name": name, "alias": alias, "number": number}
        if not _is_current(database, workspace) or not (row := database.execute(_VERSION, asked).fetchone()):
            return None
        version, run, location = row
        tags = dict(database.execute(_VERSION_TAGS, {"name": name, "number": version}))
        run_tags = dict(database.execute(_RUN_TAGS, {"run": tags.get(LATEST_RUN_TAG) or run}))
        artifacts = file.with_name("artifacts") / str(location).removeprefix(f"{ROOT}/") / "artifacts"
        if run_tags and str(location).startswith(f"{ROOT}/") and artifacts.is_dir():
            return LocalVersion(name, version, tags.get(HASH_TAG), run_tags, artifacts)
    return None


def _is_current(database: sqlite3.Connection, workspace: Workspace) -> bool:
    """Whether opening it through MLflow would change nothing."""

    def has_seen(name: str) -> bool:
        bookmark = Bookmark.among(dict(database.execute(_MODEL_TAGS, {"name": name})))
        history = History.load(workspace.history(name))
        return history is None or bookmark == Bookmark.at(history)

    schema = database.execute("SELECT version_num FROM alembic_version").fetchall()
    return schema == [(SCHEMA,)] and all(map(has_seen, workspace.recorded_models()))
