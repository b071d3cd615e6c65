"""The tags that tie a registered version to its files and data, and the download of those files."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from chordae.core.errors import InputError
from chordae.model.model_json import require_as_registered

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities.model_registry import ModelVersion

HASH_TAG = "chordae.model_sha256"
PREDICTIONS_TAG = "dvc.predictions.csv"
LEDGER_TAG = "dvc.ledger.json"
LINEAGE_TAG = "dvc.lineage.json"  # only on a model that has ancestors
DATA_TAG = "dvc.data"
LATEST_RUN_TAG = "chordae.latest_run"
_DOWNLOADS: dict[tuple[str, str], TemporaryDirectory[str]] = {}  # by server and location


def download_version(client: "MlflowClient", version: "ModelVersion") -> Path:
    from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

    server, location = (
        client.tracking_uri,
        client.get_model_version_download_uri(version.name, version.version),
    )

    def download(folder: str) -> None:
        get_artifact_repository(location, server).download_artifacts("", folder)

    title = f"{version.name}/{version.version}"
    return checked_copy((server, location), download, version.tags.get(HASH_TAG), title)


def checked_copy(key: tuple[str, str], fetch: Callable[[str], None], sha256: str | None, title: str) -> Path:
    """This process's copy of a version's model. `fetch` puts the version's artifacts into a folder."""
    if key not in _DOWNLOADS:
        fetch((scratch := TemporaryDirectory(prefix="chordae-model-")).name)
        _DOWNLOADS[key] = scratch
    folder = Path(_DOWNLOADS[key].name) / "artifacts" / "model"
    try:
        require_as_registered(folder, sha256, title)
    except InputError:
        _DOWNLOADS.pop(key).cleanup()  # a server tries again, and must find a restored copy
        raise
    return folder
