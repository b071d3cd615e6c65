"""Scores raw files with a whole model."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from chordae.cohort.cohort import Cohort
from chordae.cohort.exclusions import describe_unreadable
from chordae.cohort.files import examine_files
from chordae.cohort.manifest import Manifest, typed_rows
from chordae.console import progress
from chordae.model.method import Examinations
from chordae.model.whole import WholeModel
from chordae.recordings.reading import UnreadableRecordingError
from chordae.tables.table import Table


@dataclass(frozen=True)
class Scored:
    predictions: pd.DataFrame
    notes: list[str]  # what was excluded, imputed or unknown to the model


def score_files(model: WholeModel, table: Table, folder: Path) -> Scored:
    """`table` is a manifest whose paths start from `folder`. Labels are copied where it has them."""
    rows = typed_rows(table, model.data, model.covariates, labels_required=False)
    manifest = Manifest(str(table.path), rows, examine_files(rows["path"], folder))
    _check(model, table, manifest)
    cohort = Cohort.of(manifest)
    arrays, causes = _prepare(model, cohort, folder)
    recordings = cohort.recordings
    failures = recordings["unreadable"].fillna(recordings["sha256"].map(causes))
    by_row = recordings.assign(cause=failures).set_index("row").sort_index()
    excluded = describe_unreadable(
        manifest.source, by_row["path"], by_row["cause"], model.data.max_unreadable
    )
    examinations = Examinations(cohort.without(failures.notna()), arrays, model.data)
    notes = [*(f"Excluded {line}" for line in excluded), *model.ensemble.method.unfamiliar(examinations)]
    return Scored(_predictions(model, examinations), notes)


def _check(model: WholeModel, table: Table, manifest: Manifest) -> None:
    rows = manifest.rows
    for column in ("patient_id", "exam_id", "path"):
        if rows[column].isna().any():
            table.refuse(rows[column].isna(), column, "must be filled in")
    table.refuse(~manifest.files["exists"], "path", "the file does not exist")
    table.refuse(rows.duplicated(["exam_id", "path"]), "path", "listed twice for one examination")
    for column in ("patient_id", *model.data.labels, *model.covariates):
        if (conflicting := rows.groupby("exam_id")[column].transform("nunique") > 1).any():
            table.refuse(conflicting, column, "one examination has different values")
    for column in model.covariates:
        if column in model.data.ranges and pd.api.types.is_numeric_dtype(rows[column]):
            low, high = model.data.ranges[column]
            table.refuse((rows[column] < low) | (rows[column] > high), column, f"outside {low:g} to {high:g}")


def _prepare(model: WholeModel, cohort: Cohort, folder: Path) -> tuple[dict[str, np.ndarray], dict[str, str]]:
    arrays: dict[str, np.ndarray] = {}
    causes: dict[str, str] = {}
    if model.prepare:
        sources = cohort.without(cohort.recordings["unreadable"].notna()).sources(folder)
        with progress("Encoding recordings", len(sources)) as advance:
            for sha256, path in sources.items():
                try:
                    arrays[sha256] = model.prepare(path)
                except UnreadableRecordingError as error:
                    causes[sha256] = str(error)
                advance()
    return arrays, causes


def _predictions(model: WholeModel, examinations: Examinations) -> pd.DataFrame:
    """p_<label> is the calibrated risk, and raw_<label> the score of the study's own table."""
    predictions, _ = model.ensemble.predict(examinations)
    for label, point in model.operating.items():
        raw = predictions[f"p_{label}"]
        predictions[f"p_{label}"] = point.risk(raw)
        predictions[f"raw_{label}"], predictions[f"call_{label}"] = raw, point.decide(raw).astype(int)
    unlabelled = [
        name for name, column in predictions.items() if name.startswith("y_") and column.isna().all()
    ]
    return model.ensemble.method.decide(predictions.drop(columns=unlabelled))
