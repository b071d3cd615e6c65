"""Finds a registered model, or the predictions that a run cites."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from chordae.core.errors import InputError
from chordae.core.workspace import Workspace
from chordae.tracking.dvc import fetch_by_hash
from chordae.tracking.local_lookup import LocalVersion, local_version
from chordae.tracking.server import any_workspace, connect
from chordae.tracking.versions import (
    LATEST_RUN_TAG,
    PREDICTIONS_TAG,
    download_version,
)

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities.model_registry import ModelVersion

_VERSION = re.compile(r"(?:models:/)?(?P<name>[^@/]+)(?:@(?P<alias>[\w-]+)|/(?P<number>\d+))")


def download_model(reference: str) -> Path:
    """The folder of a version, `NAME@ALIAS` or `NAME/VERSION`. No code that is stored with it is run."""
    if local := _local(reference):
        return local.download()
    with _as_input_error(reference):
        client = _registry()
        return download_version(client, _version(client, reference))


def name_and_number(reference: str) -> tuple[str, int]:
    if local := _local(reference):
        return local.name, local.number
    with _as_input_error(reference):
        version = _version(_registry(), reference)
    return version.name, int(version.version)


def _local(reference: str) -> LocalVersion | None:
    parts = _VERSION.fullmatch(reference)
    return local_version(parts["name"], parts["alias"], parts["number"]) if parts else None


def _registry() -> "MlflowClient":
    from chordae.tracking.history.restoring import restore_history  # late, since it imports MLflow

    restore_history(client := connect(workspace := any_workspace()), workspace, to_read=True)
    return client


def is_version(reference: str) -> bool:
    return bool(_VERSION.fullmatch(reference))


def model_name(reference: str) -> str:
    return re.split("[@/]", reference.removeprefix("models:/"))[0]


def run_tags(reference: str) -> dict[str, str]:
    """Of a version's latest run."""
    if local := _local(reference):
        return local.run_tags
    with _as_input_error(reference):
        client = _registry()
        return client.get_run(_latest_run(client, reference)).data.tags


def predictions_of(reference: str) -> Path:
    """The predictions of `runs:/ID` or of a version. MLflow has only their hash, and DVC has the table."""
    with _as_input_error(reference):
        client = _registry()
        is_run = reference.startswith("runs:/")
        run_id = reference.removeprefix("runs:/").strip("/") if is_run else _latest_run(client, reference)
        md5 = client.get_run(run_id).data.tags.get(PREDICTIONS_TAG, "")
    if not re.fullmatch(r"[0-9a-f]{32}", md5):
        raise InputError(f"{reference} cites no predictions. Name a study's run, and not one of its trials.")
    workspace = Workspace.find()
    cached = fetch_by_hash(workspace, md5)
    if cached is None:
        raise InputError(f"the predictions of {reference} are not in DVC's cache, nor in its remote.")
    copy = workspace.state / "cited" / f"{md5}.csv"
    copy.parent.mkdir(parents=True, exist_ok=True)
    return shutil.copyfile(cached, copy)


def _latest_run(client: "MlflowClient", reference: str) -> str:
    """A model is evaluated again, and stays the same version, when only its test split changes."""
    version = _version(client, reference)
    return version.tags.get(LATEST_RUN_TAG) or str(version.run_id)


def _version(client: "MlflowClient", reference: str) -> "ModelVersion":
    parts = _VERSION.fullmatch(reference)
    if parts is None:
        raise InputError(
            f"{reference!r} is not a model: write NAME@ALIAS or NAME/VERSION, as in lung-mil@champion."
        )
    if parts["alias"]:
        return client.get_model_version_by_alias(parts["name"], parts["alias"])
    return client.get_model_version(parts["name"], parts["number"])


@contextmanager
def _as_input_error(reference: str) -> Iterator[None]:
    from mlflow.exceptions import MlflowException

    try:
        yield
    except MlflowException as error:
        raise InputError(f"{reference}: MLflow says: {error.message}") from None
