"""Registers a whole model as a version, once for each distinct model."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version as installed_version
from pathlib import Path
from tempfile import TemporaryDirectory

import mlflow
from mlflow import MlflowClient
from mlflow.entities import LoggedModel, LoggedModelOutput, LoggedModelStatus, Metric
from mlflow.entities.model_registry import ModelVersion, RegisteredModel
from mlflow.models import Model

from chordae.core.hashing import folder_hash
from chordae.model.model_json import read_description, require_as_registered
from chordae.tracking.server import as_default_server
from chordae.tracking.signature import ENCODER_SIGNATURE, signature_of
from chordae.tracking.versions import HASH_TAG

CREATED_TAG = "chordae.created"  # on a registered model that was rebuilt: when it was first made


def register(client: MlflowClient, folder: Path, name: str, run_id: str, tags: Mapping[str, str] = {}) -> int:
    if not (version := version_of(client, folder, name)):
        synthetic = {"synthetic": str(read_description(folder)["synthetic"]).lower()}
        version = add_version(client, folder, name, run_id, {**synthetic, **tags})
    client.set_tag(run_id, "version", version.version)
    return int(version.version)


def add_version(
    client: MlflowClient, folder: Path, name: str, run_id: str, tags: Mapping[str, str]
) -> ModelVersion:
    """`folder` holds a whole model, or an encoder alone. Any hash among `tags` must be its own."""
    require_as_registered(folder, tags.get(HASH_TAG), str(folder))
    if not model_named(client, name):
        create_model(client, name)
    with as_default_server(client):
        model_id = _log_model(client, folder, run_id)
        tags = {HASH_TAG: folder_hash(folder), **tags}
        return client.create_model_version(name, f"models:/{model_id}", run_id, tags, model_id=model_id)


def create_model(client: MlflowClient, name: str, tags: dict[str, str] | None = None) -> None:
    client.create_registered_model(name, tags, "Research software, not a medical device.")


def model_named(client: MlflowClient, name: str) -> RegisteredModel | None:
    return next(iter(client.search_registered_models(f"name = '{name}'")), None)


def creation_of(model: RegisteredModel) -> int:
    return int(model.tags.get(CREATED_TAG, model.creation_timestamp))


def versions_of(client: MlflowClient, name: str) -> list[ModelVersion]:
    return sorted(client.search_model_versions(f"name = '{name}'"), key=lambda each: int(each.version))


def version_of(client: MlflowClient, folder: Path, name: str) -> ModelVersion | None:
    found = client.search_model_versions(f"name = '{name}' and tags.`{HASH_TAG}` = '{folder_hash(folder)}'")
    return found[0] if found else None


def champion_of(client: MlflowClient, name: str) -> int | None:
    version = client.get_registered_model(name).aliases.get("champion")
    return int(version) if version else None


def _log_model(client: MlflowClient, folder: Path, run_id: str) -> str:
    """Returns its id. It starts no run, since the host program may have one of its own."""
    if (folder / "model.json").exists():
        name, script, signature = "model", "pyfunc.py", signature_of(read_description(folder))
    else:
        name, script, signature = "encoder_model", "encoder_pyfunc.py", ENCODER_SIGNATURE
    run = client.get_run(run_id)
    logged = client.create_logged_model(run.info.experiment_id, name, run_id, params=run.data.params)
    with _logging(client, logged, run_id) as (draft, described):
        mlflow.pyfunc.save_model(
            draft,
            mlflow_model=described,
            python_model=str(Path(__file__).with_name(script)),  # which MLflow runs to load the folder
            artifacts={"model": os.path.relpath(folder)},
            signature=signature,
            # Never from an index, where this name may be someone else's package.
            pip_requirements=["--no-index", f"chordae=={installed_version('chordae')}"],
        )
    # The latest of each metric. Those at step 0 are the study's figures.
    metrics = map(Metric.from_proto, run.data.to_proto().metrics)
    figures = [
        Metric(each.key, each.value, each.timestamp, 0, logged.model_id) for each in metrics if not each.step
    ]
    client.log_batch(run_id, figures)
    return logged.model_id


@contextmanager
def _logging(client: MlflowClient, logged: LoggedModel, run_id: str) -> Iterator[tuple[Path, Model]]:
    """As `Model.log`, which would ask for each metric's history in turn, for seconds in all."""
    model_id, status = logged.model_id, LoggedModelStatus.FAILED
    try:
        client.log_outputs(run_id, [LoggedModelOutput(model_id, step=0)])
        with TemporaryDirectory() as scratch:
            described = Model(logged.artifact_location, run_id, model_uuid=model_id, model_id=model_id)
            yield (draft := Path(scratch, "model")), described
            client.log_model_artifacts(model_id, str(draft))
        status = LoggedModelStatus.READY
    finally:
        client.finalize_logged_model(model_id, status)
