"""Rows of a registered model's cohort, and what `pyfunc` and `predict` make of them."""

import base64
import warnings
from pathlib import Path

import mlflow
import pandas as pd

from chordae.cli.commands import predict
from chordae.recordings.files import files_of
from chordae.tracking.server import as_default_server, connect

CAUSE = "unscored_cause"


def manifest_of(folder):
    rows = pd.read_csv(folder / "manifest.csv", dtype=str)
    return rows.assign(path=f"{folder}/" + rows["path"])


def recordings_of(folder, patients):
    """Of so many patients, in an order that no sorting gives."""
    rows = manifest_of(folder).drop_duplicates("path")
    names = sorted(rows["patient_id"].unique())[1 : patients + 1]
    chosen = [*names[1::2][::-1], *names[::2]]
    return pd.concat([rows[rows["patient_id"] == name] for name in chosen], ignore_index=True)


def pyfunc(reference):
    with as_default_server(connect()):
        model = mlflow.pyfunc.load_model(f"models:/{reference}")

    def score(rows, **params):
        with warnings.catch_warnings(action="ignore"):
            return model.predict(rows, params or None)

    return score


def predicted(model, rows, folder, **options):
    rows.to_csv(folder / "new.csv", index=False)
    predict(str(model), folder / "new.csv", folder / "scores.csv", **{"log": False} | options)
    return pd.read_csv(folder / "scores.csv", dtype={"patient_id": str, "exam_id": str})


def records_of(rows, fields):
    """For `/invocations`: a record a file."""
    return [
        row | {"name": file.name, "content": base64.b64encode(file.read_bytes()).decode()}
        for path, row in zip(rows["path"], rows.filter(fields).fillna("").to_dict("records"), strict=True)
        for file in files_of(Path(path))
    ]


def scores_in(table):
    return table.filter(regex="^(p_|ef_percent|empty_frames)").astype(float).to_numpy()
