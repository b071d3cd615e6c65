"""Copies runs out of MLflow, and into another. MLflow chooses a run's id, so a tag keeps the first one."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from mlflow import MlflowClient, entities

from chordae.tracking.history.document import Run
from chordae.tracking.runs import experiment_named
from chordae.tracking.server import metric_histories

_ID_TAG, _PARENT_TAG, _NAME_TAG = "chordae.first_id", "mlflow.parentRunId", "mlflow.runName"
_MOST_RUNS = 50_000


def first_id(run: entities.Run) -> str:
    return run.data.tags.get(_ID_TAG, run.info.run_id)


def runs_in(client: MlflowClient, experiment: str, query: str = "") -> list[entities.Run]:
    """Oldest first, and with those that were deleted, which undoes nothing that they record."""
    if (found := client.get_experiment_by_name(experiment)) is None:
        return []
    runs = client.search_runs([found.experiment_id], query, entities.ViewType.ALL, _MOST_RUNS)
    return sorted(runs, key=lambda run: (run.info.start_time, first_id(run)))


def copy_of(client: MlflowClient, run: entities.Run) -> Run:
    info, experiment = run.info, client.get_experiment(run.info.experiment_id).name
    nested = runs_in(client, experiment, f"tags.`{_PARENT_TAG}` = '{info.run_id}'")
    return Run(
        id=first_id(run),
        experiment=experiment,
        name=info.run_name,
        status=info.status,
        start=info.start_time,
        end=info.end_time,
        tags={
            key: value
            for key, value in sorted(run.data.tags.items())
            if key not in (_ID_TAG, _PARENT_TAG, _NAME_TAG)
        },
        params=dict(sorted(run.data.params.items())),
        metrics={
            key: sorted((each.step, each.value, each.timestamp) for each in history)
            for key, history in sorted(metric_histories(client, run).items())
        },
        nested=[copy_of(client, each) for each in nested],
    )


def copy_with_documents(client: MlflowClient, run: entities.Run) -> Run:
    with TemporaryDirectory() as scratch:
        client.download_artifacts(run.info.run_id, "", scratch)
        documents = {
            path.name: json.loads(path.read_bytes()) for path in sorted(Path(scratch).glob("*.json"))
        }
    return copy_of(client, run).model_copy(update={"documents": documents})


def restore_run(
    client: MlflowClient, run: Run, artifacts: Path | None = None, parent: str | None = None
) -> str:
    """Its id in this MLflow. One that a kill left unfinished is completed."""
    queries = (f"attributes.run_id = '{run.id}'", f"tags.`{_ID_TAG}` = '{run.id}'")
    found = next((each for query in queries for each in runs_in(client, run.experiment, query)), None)
    if found and found.info.status != "RUNNING":
        return found.info.run_id
    tags = run.tags | {_ID_TAG: run.id} | ({_PARENT_TAG: parent} if parent else {})
    found = found or client.create_run(experiment_named(client, run.experiment), run.start, tags, run.name)
    run_id = found.info.run_id
    metrics = [
        entities.Metric(key, value, time, step)
        for key, history in run.metrics.items()
        for step, value, time in history
    ]
    client.log_batch(run_id, metrics, [entities.Param(*pair) for pair in run.params.items()])
    for name, document in run.documents.items():
        client.log_dict(run_id, document, name)
    if artifacts and artifacts.is_dir():
        client.log_artifacts(run_id, str(artifacts))
    for each in run.nested:
        restore_run(client, each, parent=run_id)
    client.set_terminated(run_id, run.status, run.end)
    return run_id
