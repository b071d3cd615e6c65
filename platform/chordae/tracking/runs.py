"""Opens MLflow experiments and runs, and closes the runs that a killed process left open."""

from collections.abc import Iterator
from contextlib import contextmanager

from mlflow import MlflowClient

from chordae.core.errors import InputError
from chordae.tracking import artifacts
from chordae.tracking.server import server_uri


def experiment_named(client: MlflowClient, name: str) -> str:
    found = client.get_experiment_by_name(name)
    if found is None:
        location = None if server_uri() else f"{artifacts.ROOT}/{name}"
        # Without this tag MLflow opens the experiment in its view for language models.
        return client.create_experiment(name, location, {"mlflow.experimentKind": "custom_model_development"})
    if found.lifecycle_stage != "active":
        raise InputError(
            f"the MLflow experiment {name!r} was deleted: restore it with `mlflow experiments restore`."
        )
    return found.experiment_id


def fail_abandoned(client: MlflowClient, experiment: str, query: str) -> None:
    """A process that is killed leaves its run, and any nested one, running for ever."""
    for run in client.search_runs([experiment], f"{query} and attributes.status = 'RUNNING'"):
        fail_abandoned(client, experiment, f"tags.`mlflow.parentRunId` = '{run.info.run_id}'")
        client.set_terminated(run.info.run_id, "FAILED")


@contextmanager
def new_run(client: MlflowClient, experiment: str, name: str, tags: dict[str, str]) -> Iterator[str]:
    run_id = client.create_run(experiment, tags=tags, run_name=name).info.run_id
    status = "FAILED"
    try:
        yield run_id
        status = "FINISHED"
    finally:
        client.set_terminated(run_id, status)
