"""MLflow's plugin for `chordae:` locations, which lie beside the SQLite database, wherever that is now.

MLflow makes any other local location absolute, so a copied workspace would load the original's models.
Every `import mlflow` imports this module, which therefore imports nothing of weight.
"""

import atexit
import re
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mlflow.store.artifact.artifact_repo import ArtifactRepository

ROOT = "chordae:/artifacts"
ROUTE = "/chordae/artifacts"  # where `chordae ui` says which folder that is


def beside_the_database(
    artifact_uri: str, tracking_uri: str | None = None, registry_uri: str | None = None
) -> "ArtifactRepository":
    import mlflow
    from mlflow.store.artifact.local_artifact_repo import LocalArtifactRepository

    folder = artifacts_folder(tracking_uri or mlflow.get_tracking_uri())

    class Copying(LocalArtifactRepository):
        """MLflow reads the path that it is given back as a URI, and would take %41 in it for an A."""

        def download_artifacts(self, artifact_path: str, dst_path: str | None = None) -> str:
            return super().download_artifacts(artifact_path, dst_path or _scratch_folder())

    repository = Copying if re.search("[%?#;]", str(folder)) else LocalArtifactRepository
    return repository(folder.as_uri() + artifact_uri.partition("/artifacts")[2])


def artifacts_folder(tracking_uri: str) -> Path:
    """That of a workspace's database, or of the one that `chordae ui` serves on this machine."""
    import requests
    from mlflow import MlflowException
    from sqlalchemy import make_url

    if tracking_uri.startswith("sqlite:"):
        return Path(str(make_url(tracking_uri).database)).resolve().parent / "artifacts"
    with suppress(requests.RequestException):
        (answer := requests.get(tracking_uri.rstrip("/") + ROUTE, timeout=60)).raise_for_status()
        return Path(answer.json()["folder"])
    raise MlflowException(
        "These artifacts lie beside a workspace's database. Set the tracking URI to that database, as in "
        "sqlite:///.chordae/mlflow/mlflow.db, or to the address of `chordae ui`."
    )


def _scratch_folder() -> str:
    atexit.register(shutil.rmtree, folder := tempfile.mkdtemp(prefix="chordae-"), ignore_errors=True)
    return folder
