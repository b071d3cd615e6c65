"""MLflow's plugin for `chordae:` locations, which lie beside the SQLite database, wherever that is now.

MLflow makes any other local location absolute, so a copied workspace would load the original's models.
Every `import mlflow` imports this module, which therefore imports nothing of weight.
"""

import atexit
import re
import shutil
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mlflow.store.artifact.artifact_repo import ArtifactRepository

ROOT = "chordae:/artifacts"


def beside_the_database(
    artifact_uri: str, tracking_uri: str | None = None, registry_uri: str | None = None
) -> "ArtifactRepository":
    import mlflow
    from mlflow.store.artifact.local_artifact_repo import LocalArtifactRepository
    from sqlalchemy import make_url

    uri = tracking_uri or mlflow.get_tracking_uri()
    if not uri.startswith("sqlite:"):
        raise mlflow.MlflowException(
            f"{artifact_uri} lies beside a workspace's database. Set the tracking URI to that database, "
            "as in sqlite:///.chordae/mlflow/mlflow.db."
        )
    folder = Path(str(make_url(uri).database)).resolve().parent / "artifacts"

    class Copying(LocalArtifactRepository):
        """MLflow reads the path that it is given back as a URI, and would take %41 in it for an A."""

        def download_artifacts(self, artifact_path: str, dst_path: str | None = None) -> str:
            return super().download_artifacts(artifact_path, dst_path or _scratch_folder())

    repository = Copying if re.search("[%?#;]", str(folder)) else LocalArtifactRepository
    return repository(folder.as_uri() + artifact_uri.partition("/artifacts")[2])


def _scratch_folder() -> str:
    atexit.register(shutil.rmtree, folder := tempfile.mkdtemp(prefix="chordae-"), ignore_errors=True)
    return folder
