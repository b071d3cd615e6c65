"""The MLflow server: the one at `MLFLOW_TRACKING_URI`, or else a SQLite file in the workspace."""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock

from chordae.errors import InputError, NoWorkspaceError
from chordae.workspace.layout import Workspace

if TYPE_CHECKING:
    from mlflow import MlflowClient

# Read once, since MLflow sets this variable itself when it is pointed at the local file.
STATED_URI = os.environ.get("MLFLOW_TRACKING_URI") or None
_LOCATIONS = {
    "experiments": ["artifact_location"],
    "runs": ["artifact_uri"],
    "logged_models": ["artifact_location"],
    "model_versions": ["source", "storage_location"],
}


def local_database(workspace: Workspace) -> Path:
    return workspace.state / "mlflow" / "mlflow.db"


def local_artifacts(workspace: Workspace) -> str:
    return (local_database(workspace).parent / "artifacts").as_uri()


def any_workspace() -> Workspace:
    """With a tracking server, any folder will do, since only logs and locks are kept in it."""
    try:
        return Workspace.find()
    except NoWorkspaceError:
        if STATED_URI:
            return Workspace(Path.cwd())
        raise


def connect(workspace: Workspace | None = None) -> "MlflowClient":
    """Also points MLflow's module-level functions at the server."""
    import mlflow

    if STATED_URI:
        return mlflow.MlflowClient()
    workspace = workspace or Workspace.find()
    database = local_database(workspace)
    database.parent.mkdir(parents=True, exist_ok=True)
    mlflow.set_tracking_uri(f"sqlite:///{database}")
    # Processes that open a new database together crash in its migrations.
    with FileLock(database.with_suffix(".lock")):
        _upgrade(database)
        client = mlflow.MlflowClient()
        _follow_move(database, local_artifacts(workspace))
    return client


def _upgrade(database: Path) -> None:
    """A later MLflow refuses an earlier one's database. A migration can stop halfway, so keep a copy."""
    from mlflow.store.db import utils
    from sqlalchemy import NullPool, create_engine

    engine = create_engine(f"sqlite:///{database}", poolclass=NullPool)
    if (found := utils._get_schema_version(engine)) and found != utils._get_latest_schema_revision():
        if not (copy := database.with_name(f"mlflow-{found}.db")).exists():
            shutil.copyfile(database, copy)
        try:
            utils._upgrade_db(engine)
        except Exception as error:  # Alembic's, SQLAlchemy's and MLflow's own
            raise InputError(
                f"{database} does not suit this MLflow ({error}). It is kept as {copy}."
            ) from error


def _follow_move(database: Path, artifacts: str) -> None:
    """MLflow stores absolute locations, which would still point at the original of a copied workspace."""
    record = database.with_name("artifacts.uri")
    previous = record.read_text() if record.exists() else artifacts
    if previous != artifacts:
        with closing(sqlite3.connect(database)) as connection, connection:
            for table, columns in _LOCATIONS.items():
                for column in columns:
                    connection.execute(
                        f"UPDATE {table} SET {column} = replace({column}, ?, ?)", (previous, artifacts)
                    )
    record.write_text(artifacts)
