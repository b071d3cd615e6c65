"""Registers a whole model as a version, once for each distinct model."""

import os
from importlib.metadata import version as installed_version
from pathlib import Path

import mlflow
from mlflow import MlflowClient
from mlflow.entities.model_registry import ModelVersion
from mlflow.models import ModelSignature

from chordae.fingerprint import folder_hash
from chordae.model.description import read_description
from chordae.tracking.lookup import HASH_TAG
from chordae.tracking.signature import signature_of


def register(client: MlflowClient, folder: Path, name: str, run_id: str) -> int:
    if not (version := version_of(client, folder, name)):
        description = read_description(folder)
        version = add_version(
            client,
            folder,
            name,
            run_id,
            "pyfunc.py",
            signature_of(description),
            synthetic=description["synthetic"],
        )
    client.set_tag(run_id, "version", version.version)
    return int(version.version)


def add_version(
    client: MlflowClient,
    folder: Path,
    name: str,
    run_id: str,
    script: str,
    signature: ModelSignature,
    *,
    synthetic: bool,
) -> ModelVersion:
    """`script` is the file beside this one that MLflow runs to load the folder."""
    if not client.search_registered_models(f"name = '{name}'"):
        client.create_registered_model(name, description="Research software, not a medical device.")
    logged = _log_model(folder, run_id, script, signature)
    tags = {HASH_TAG: folder_hash(folder), "synthetic": str(synthetic).lower()}
    return client.create_model_version(name, logged.model_uri, run_id, tags, model_id=logged.model_id)


def version_of(client: MlflowClient, folder: Path, name: str) -> ModelVersion | None:
    found = client.search_model_versions(f"name = '{name}' and tags.`{HASH_TAG}` = '{folder_hash(folder)}'")
    return found[0] if found else None


def champion_of(client: MlflowClient, name: str) -> int | None:
    version = client.get_registered_model(name).aliases.get("champion")
    return int(version) if version else None


def _log_model(
    folder: Path, run_id: str, script: str, signature: ModelSignature
) -> mlflow.models.model.ModelInfo:
    with mlflow.start_run(run_id):
        return mlflow.pyfunc.log_model(
            name=script.removesuffix("pyfunc.py") + "model",
            python_model=str(Path(__file__).with_name(script)),
            artifacts={"model": os.path.relpath(folder)},
            signature=signature,
            # Never from an index, where this name may be someone else's package.
            pip_requirements=["--no-index", f"chordae=={installed_version('chordae')}"],
        )
