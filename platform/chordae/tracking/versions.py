"""The tags that tie a registered version to its files and data, and the download of those files."""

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
    location = client.tracking_uri, client.get_model_version_download_uri(version.name, version.version)
    if location not in _DOWNLOADS:
        _DOWNLOADS[location] = _download(*location)
    folder = Path(_DOWNLOADS[location].name) / "artifacts" / "model"
    try:
        require_as_registered(folder, version.tags.get(HASH_TAG), f"{version.name}/{version.version}")
    except InputError:
        _DOWNLOADS.pop(location).cleanup()  # a server tries again, and must find a restored copy
        raise
    return folder


def _download(server: str, location: str) -> TemporaryDirectory[str]:
    from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

    folder = TemporaryDirectory(prefix="chordae-model-")
    get_artifact_repository(location, server).download_artifacts("", folder.name)
    return folder
