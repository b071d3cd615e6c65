"""Scores raw files, and observes them on the way."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

from chordae.cohort.datasets import complete_manifest
from chordae.core.errors import InputError
from chordae.model.drift_observations import observe
from chordae.model.file_scoring import ScoredFiles, score_files
from chordae.model.saved import SavedModel
from chordae.model.scoring_manifest import NAMES
from chordae.tables.covariates import covariate
from chordae.tables.table import Table
from chordae.tasks.drift_observations import COVARIATES


def score_and_observe(
    model: SavedModel,
    table: Table,
    folder: Path,
    pictures: Path | None = None,
    refused: Mapping[int, str] | None = None,
) -> tuple[ScoredFiles, pd.DataFrame]:
    """As `score_files`, with an observation of each examination that got its scores."""
    watch = partial(observe, model.pipeline, model.ensemble)
    scored = score_files(model, table, folder, pictures, watch, refused)
    if not scored.observations:
        return scored, pd.DataFrame(columns=[*NAMES, "content"], dtype="str")
    observed, notes = pd.concat(scored.observations, ignore_index=True), list(scored.notes)
    unread = [name for name in model.data.covariates if name not in model.covariates]
    table, exams = scored.manifest, observed["exam_id"]
    table = replace(table, frame=table.frame[table.text("exam_id").isin(exams)])
    for name, by_exam in _given_covariates(model, table, folder, unread, notes).items():
        observed[f"{COVARIATES}:{name}"] = by_exam.reindex(exams).array
    return replace(scored, notes=notes), observed


def _given_covariates(
    model: SavedModel, table: Table, folder: Path, names: Sequence[str], notes: list[str]
) -> dict[str, pd.Series]:
    """Those of these covariates that are given. The model does not read them, so a bad one stops nothing."""
    if not names:
        return {}
    try:
        whole = complete_manifest(model.pipeline, table, folder, model.data, names)
        given = {name: covariate(whole, name, model.data) for name in names if whole.find(name)}
        return {name: values.groupby(whole.text("exam_id")).first() for name, values in given.items()}
    except InputError as error:
        if len(names) > 1:
            apart = (_given_covariates(model, table, folder, [name], notes) for name in names)
            return {name: values for each in apart for name, values in each.items()}
        notes.append(f"{names[0]} is not watched for drift: {error}")
        return {}
