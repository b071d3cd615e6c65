"""The MLflow server: the one at `MLFLOW_TRACKING_URI`, or else a SQLite file in the workspace."""

import os
import shutil
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock

from chordae.core.console import noise_to
from chordae.core.environment import working_folder
from chordae.core.errors import InputError, NoWorkspaceError
from chordae.core.files import atomic_file
from chordae.core.workspace import Workspace
from chordae.tracking.artifacts import ROOT

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Metric, Run
    from sqlalchemy import Engine

_LOCATIONS = {
    "experiments": ["artifact_location"],
    "runs": ["artifact_uri"],
    "logged_models": ["artifact_location"],
    "model_versions": ["source", "storage_location"],
}


def server_uri() -> str | None:
    """None where the workspace's own database serves."""
    return os.environ.get("MLFLOW_TRACKING_URI") or None


def local_database(workspace: Workspace) -> Path:
    return workspace.state / "mlflow" / "mlflow.db"


def any_workspace() -> Workspace:
    """With a tracking server, any folder will do, since only logs and locks are kept in it."""
    try:
        return Workspace.find()
    except NoWorkspaceError:
        if server_uri():
            return Workspace(working_folder())
        raise


def is_server_down() -> bool:
    """Known at once, where MLflow's client would retry for minutes."""
    if not (uri := server_uri() or "").startswith("http"):
        return False
    import requests

    try:
        return requests.get(f"{uri.rstrip('/')}/health", timeout=10).status_code >= 500
    except requests.RequestException:
        return True


def connect(workspace: Workspace | None = None) -> "MlflowClient":
    """To read or change registered models, use `open_registry`, which first restores their history."""
    import mlflow
    from mlflow.store.db import utils

    if server_uri():
        return mlflow.MlflowClient()
    database = local_database(workspace := workspace or Workspace.find())
    database.parent.mkdir(parents=True, exist_ok=True)
    # Processes that open a new database together crash in its migrations.
    with FileLock(database.with_suffix(".lock")):
        _recover_misplaced(database)
        if (found := _schema_of(database)) != utils._get_latest_schema_revision():
            with noise_to(workspace.log("mlflow")):
                _migrate(database, found)
        _make_locations_relative(database)
        return mlflow.MlflowClient(_uri(database))


@contextmanager
def as_default_server(client: "MlflowClient") -> Iterator[None]:
    """For the few MLflow calls that take no client. MLflow keeps this setting in the environment."""
    import mlflow

    if server_uri():  # it is the default already
        yield
        return
    mlflow.set_tracking_uri(client.tracking_uri)
    try:
        yield
    finally:
        mlflow.set_tracking_uri(None)  # type: ignore[arg-type]


def metric_histories(client: "MlflowClient", run: "Run") -> dict[str, list["Metric"]]:
    """A study has thousands of metrics. The client asks for each in turn, and a local database need not."""
    from mlflow.store.tracking.dbmodels.models import SqlMetric
    from sqlalchemy import NullPool, create_engine, orm

    if not client.tracking_uri.startswith("sqlite:"):
        return {key: client.get_metric_history(run.info.run_id, key) for key in run.data.metrics}
    histories = defaultdict(list)
    with orm.Session(create_engine(client.tracking_uri, poolclass=NullPool)) as session:
        for row in session.query(SqlMetric).filter_by(run_uuid=run.info.run_id):
            histories[str(row.key)].append(row.to_mlflow_entity())
    return histories


def _uri(database: Path) -> str:
    from sqlalchemy import URL

    return URL.create("sqlite", database=str(database)).render_as_string()  # which quotes ? and %


def _engine(database: Path) -> "Engine":
    from sqlalchemy import NullPool, create_engine

    return create_engine(_uri(database), poolclass=NullPool)


def _unsynced_engine(draft: Path) -> "Engine":
    """Waiting for the disk after each of the migrations' statements would take most of their time."""
    from sqlalchemy import event

    engine = _engine(draft)
    event.listen(engine, "connect", lambda connection, _: connection.execute("PRAGMA synchronous = OFF"))
    return engine


def _schema_of(database: Path) -> str | None:
    from mlflow.store.db import utils
    from sqlalchemy.exc import DatabaseError, OperationalError

    try:
        return utils._get_schema_version(_engine(database)) if database.exists() else None
    except OperationalError:  # busy or out of reach, and so perhaps sound
        raise
    except DatabaseError as error:
        raise InputError(
            f"{database} is damaged ({error.orig}). Move {database.parent} away, and run `chordae sync` "
            "to rebuild it from registry/."
        ) from None


def _migrate(database: Path, found: str | None) -> None:
    """To this MLflow's schema, from an earlier one or from none. In a draft, since that can stop halfway."""
    from mlflow.store.db import utils

    draft, kept = database.with_name("draft.db"), database.with_name(f"mlflow-{found}.db")
    for leftover in database.parent.glob("draft.db*"):
        leftover.unlink()
    if found:
        for copy in (kept, draft):
            shutil.copyfile(database, copy)
        try:
            utils._upgrade_db(_unsynced_engine(draft))
        except Exception as error:  # Alembic's, SQLAlchemy's and MLflow's own
            raise InputError(
                f"{database} does not suit this MLflow ({error}). Install the MLflow that wrote it, or move "
                f"{database.parent} away and run `chordae sync` to rebuild it from registry/."
            ) from error
    else:
        utils._initialize_tables(_unsynced_engine(draft))
    with draft.open("rb+") as file:
        os.fsync(file)
    draft.replace(database)


def _recover_misplaced(database: Path) -> None:
    """Release 0.1.0 quoted nothing, so its database lies at the path cut at ?, or with %41 read as A."""
    from sqlalchemy import make_url

    if database.exists() or not all(
        database.with_name(own).exists() for own in ("artifacts", "artifacts.uri")
    ):
        return
    if (misplaced := Path(str(make_url(f"sqlite:///{database}").database))).is_file():
        with atomic_file(database) as draft:
            shutil.copyfile(misplaced, draft)  # another workspace may share it


def _make_locations_relative(database: Path) -> None:
    """Release 0.1.0 stored absolute locations, and noted their root in `artifacts.uri`."""
    if not (note := database.with_name("artifacts.uri")).exists():
        return
    with closing(sqlite3.connect(database)) as connection, connection:
        for table, columns in _LOCATIONS.items():
            for column in columns:
                connection.execute(
                    f"UPDATE {table} SET {column} = :root || substr({column}, instr({column}, :old) + "
                    f"length(:old)) WHERE instr({column}, :old)",
                    {"root": ROOT, "old": "/.chordae/mlflow/artifacts"},
                )
    note.unlink()
