"""Clones of a workspace, and what MLflow's own tables say of a model."""

import sqlite3
from contextlib import closing

from chordae.tracking.git import FALLBACK_IDENTITY
from support.commands import call


def commit(root):
    call(root, "git", "add", "--all")
    call(root, "git", *FALLBACK_IDENTITY, "commit", "--allow-empty", "--no-gpg-sign", "--message", "Change")


def clone_of(root, target):
    call(root, "git", "clone", root, target)
    call(target, "dvc", "pull")
    return target


def standing_of(root, name):
    """Without the ids of runs, which each MLflow chooses, and without retrains that decided nothing."""
    with closing(sqlite3.connect(root / ".chordae" / "mlflow" / "mlflow.db")) as database:

        def rows(query, *values):
            return database.execute(query, values).fetchall()

        def run(run_id):
            tags = rows(
                "SELECT key, value FROM tags WHERE run_uuid = ? AND key != 'chordae.first_id'", run_id
            )
            metrics = rows("SELECT key, step, value FROM metrics WHERE run_uuid = ? ORDER BY 1, 2", run_id)
            (started,) = rows("SELECT start_time FROM runs WHERE run_uuid = ?", run_id)
            return dict(tags) | {"metrics": metrics, "started": started}

        def tags_of(version):
            tags = rows(
                "SELECT key, value FROM model_version_tags WHERE name = ? AND version = ?", name, version
            )
            return {key: run(value) if key.endswith("run") else value for key, value in tags}

        versions = rows(
            "SELECT version, description, run_id FROM model_versions "
            "WHERE name = ? AND current_stage != 'Deleted_Internal'",
            name,
        )
        decisions = rows(
            "SELECT run_uuid FROM runs JOIN experiments USING (experiment_id) "
            "WHERE experiments.name = ? AND status = 'FINISHED' ORDER BY start_time",
            f"{name}.decisions",
        )
        return {
            "aliases": dict(rows("SELECT alias, version FROM registered_model_aliases WHERE name = ?", name)),
            "versions": {number: (page, tags_of(number), run(run_id)) for number, page, run_id in versions},
            "decisions": [run(run_id) for (run_id,) in decisions],
        }
