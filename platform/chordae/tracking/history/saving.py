"""Writes what MLflow holds into `registry/`. Every step can be done twice."""

from dvc.exceptions import DvcException
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from chordae.core.errors import BusyError, InputError
from chordae.core.workspace import Workspace
from chordae.tracking import server
from chordae.tracking.git import stage_history
from chordae.tracking.history.bookmark import Bookmark
from chordae.tracking.history.document import History
from chordae.tracking.history.folders import add_folders, remove_spare_folders
from chordae.tracking.history.name_clashes import studies_of
from chordae.tracking.history.reading import read_history
from chordae.tracking.history.restoring import history_lock, restore_history
from chordae.tracking.registry import model_named
from chordae.tracking.versions import HASH_TAG


def record_history(client: MlflowClient, workspace: Workspace, *names: str) -> list[str]:
    """The workspace's own models and these, staged in git. Returns the names that have a history."""
    if not (workspace.root / ".dvc").is_dir():  # as with a tracking server, away from any workspace
        return []
    restore_history(client, workspace)  # git may have brought another history meanwhile
    with history_lock(workspace):
        for name in sorted({*names, *_own_names(client, workspace)}):
            if model_named(client, name):
                _record(client, workspace, name)
    stage_history(workspace)
    return workspace.recorded_models()


def _own_names(client: MlflowClient, workspace: Workspace) -> list[str]:
    """A server also holds the models of others."""
    if not server.server_uri():
        registered = client.search_model_versions(f"tags.`{HASH_TAG}` LIKE '%'")
        return [*(version.name for version in registered), *workspace.recorded_models()]
    studies = studies_of(workspace)
    return [*studies, *(f"{study}-encoder" for study in studies), *workspace.recorded_models()]


def _record(client: MlflowClient, workspace: Workspace, name: str) -> None:
    saved = History.load(path := workspace.history(name))
    reading, bookmark = (
        read_history(client, name, saved),
        Bookmark.among(client.get_registered_model(name).tags),
    )
    history = reading.history
    if not (history.versions or saved):
        return
    try:
        add_folders(client, workspace, name, reading)
    except BusyError:
        raise
    except (InputError, MlflowException, DvcException) as error:
        raise InputError(
            f"MLflow has a version of {name} that cannot be kept in registry/: {error}\n"
            "Mend that, or delete the version in MLflow, and run `chordae sync`."
        ) from None
    if history.digest != bookmark.digest:
        history = history.model_copy(update={"revision": bookmark.revision + 1})
        Bookmark.at(history).save(client, name)  # first, since a file that is behind MLflow does no harm
    if saved is None or (saved.revision, saved.digest) != (history.revision, history.digest):
        history.save(path)
    remove_spare_folders(path.parent, history)
