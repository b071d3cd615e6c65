"""A study's MLflow run, with a nested run for each trial and outer fold. Nothing here names a patient."""

import json
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Metric, Param

from chordae.cohort import lineage
from chordae.core.hashing import dvc_hash
from chordae.core.workspace import Workspace
from chordae.model.model_json import read_description
from chordae.study.choices import fold_folder, read_choices
from chordae.study.params import Study
from chordae.tracking.git import git_commit, has_uncommitted_changes
from chordae.tracking.runs import experiment_named, fail_abandoned, new_run
from chordae.tracking.versions import LINEAGE_TAG, PREDICTIONS_TAG


@contextmanager
def study_run(
    client: MlflowClient, workspace: Workspace, study: Study, identity: str, hashes: Mapping[str, str]
) -> Iterator[str]:
    """The id of the finished run with this identity, or of a new one, which finishes with the block."""
    experiment, results = experiment_named(client, study.name), workspace.results(study.name)
    query = f"tags.`chordae.results` = '{identity}' and attributes.status = 'FINISHED'"
    if found := client.search_runs([experiment], query):
        yield found[0].info.run_id
        return
    fail_abandoned(client, experiment, f"tags.`chordae.results` = '{identity}'")
    synthetic = read_description(results / "model")["synthetic"]
    shared = {"pipeline": study.pipeline_name, "synthetic": str(synthetic).lower()}
    tags = {"kind": "study", "chordae.results": identity, **shared, **_provenance(workspace, results, hashes)}
    name = f"{study.name} (synthetic)" if synthetic else study.name
    with new_run(client, experiment, name, tags) as run_id:
        curves, choices = _training_curves(results, study), read_choices(results)
        if pretext := study.recipe(chosen := choices.pop(None)).pretext:
            curves += _curves(_read(results / "pretrain" / pretext / "curves.json"), "pretraining/")
        figures = [_metric(key, value) for key, value in _read(results / "metrics.json").items()]
        _log(client, run_id, study.flattened(chosen), [*figures, *curves])
        client.log_artifacts(run_id, str(results / "report"))
        for number, trial in enumerate(_read(results / "tune" / "trials.json"), start=1):
            outcome = "chosen" if trial["chosen"] else "complete" if trial["complete"] else "stopped"
            nested = {"kind": "trial", "outcome": outcome, "mlflow.parentRunId": run_id, **shared}
            with new_run(client, experiment, f"trial {number} ({outcome})", nested) as trial_id:
                _log(client, trial_id, trial["settings"], _curves(trial["curves"], ""))
        for fold, settings in choices.items():
            nested = {"kind": "outer fold", "mlflow.parentRunId": run_id, **shared}
            with new_run(client, experiment, f"outer fold {fold}", nested) as fold_id:
                _log(client, fold_id, settings, _training_curves(results, study, fold))
        yield run_id


def _training_curves(results: Path, study: Study, outer_fold: int | None = None) -> list[Metric]:
    files = {
        name: results / "train" / fold_folder(name, outer_fold) / "curves.json" for name in study.variants
    }
    return [metric for name, file in files.items() for metric in _curves(_read(file), f"curves/{name}/")]


def _provenance(workspace: Workspace, results: Path, hashes: Mapping[str, str]) -> dict[str, str]:
    experiment = {"dvc.experiment": name} if (name := os.environ.get("DVC_EXP_NAME")) else {}
    ancestors = results / "predictions" / lineage.FILE
    return {
        "mlflow.source.git.commit": git_commit(workspace),
        "git.uncommitted_changes": str(has_uncommitted_changes(workspace)).lower(),
        **{f"dvc.{name}": md5 for name, md5 in hashes.items()},
        PREDICTIONS_TAG: dvc_hash(results / "predictions" / "predictions.csv"),
        **({LINEAGE_TAG: dvc_hash(ancestors)} if ancestors.exists() else {}),
        **experiment,
    }


def _log(client: MlflowClient, run_id: str, params: Mapping[str, object], metrics: list[Metric]) -> None:
    client.log_batch(run_id, metrics, [Param(key, str(value)) for key, value in params.items()])


def _curves(epochs: list[dict[str, float]], prefix: str) -> list[Metric]:
    return [
        _metric(prefix + name, value, int(epoch["epoch"]))
        for epoch in epochs
        for name, value in epoch.items()
        if name != "epoch"
    ]


def _metric(name: str, value: float, step: int = 0) -> Metric:
    return Metric(name, value, round(time.time() * 1000), step)


def _read(path: Path) -> Any:
    return json.loads(path.read_bytes())
