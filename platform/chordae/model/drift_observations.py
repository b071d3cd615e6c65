"""Observes scored examinations for drift. `tasks/drift_observations.py` describes the table."""

from dataclasses import replace
from itertools import chain

import numpy as np
import pandas as pd

from chordae.cohort.cohort import Cohort
from chordae.cohort.patient_sets import HASH_LENGTH
from chordae.model.drift_features import Summarise
from chordae.model.ensemble import Ensemble
from chordae.model.method import Examinations
from chordae.pipeline import Pipeline
from chordae.tables.frames import frame_of, grouped
from chordae.tasks.data import Data
from chordae.tasks.drift_observations import (
    ACQUISITION,
    COVARIATES,
    FEATURES,
    row_hashes,
)
from chordae.tasks.observations import Columns, Observations
from chordae.tasks.scores import Tables


def observe(pipeline: Pipeline, ensemble: Ensemble, examinations: Examinations, raw: Tables) -> pd.DataFrame:
    """One row an examination. `raw` holds the ensemble's predictions for some of them, or all."""
    cohort, data = examinations.cohort, examinations.data
    table = cohort.examinations.set_index("exam_id")
    covariates = {name: table[name] for name in covariates_of(ensemble, data) if name in table}
    groups: dict[str, list[Columns]] = {COVARIATES: [covariates]}
    labels, (rows, others) = ensemble.method.targets(table, data), _by_one_fold(ensemble, examinations, raw)
    # A study joins covariates to its tables, and they must not pass for the model's own figures.
    others = {name: each.drop(columns=table.columns, errors="ignore") for name, each in others.items()}
    given, watched = (_by_exam(raw[0], table.index), raw[1]), (_by_exam(rows, table.index), others)
    for target in ensemble.method.predicted:
        for group, columns in Observations.of(target).observe(labels, given, watched).items():
            groups.setdefault(group, []).append(columns)
    if ensemble.recipe.model.representation:
        summarise = pipeline.representation.load().summarise
        groups |= {ACQUISITION: [cohort.acquisition()], FEATURES: [_features(examinations, summarise)]}
    observed = {name: table[name] for name in ("patient_id", "acquired_at", "synthetic")}
    observed["content"] = _contents(cohort)
    for group, parts in groups.items():
        aligned = (part.reindex(table.index) if isinstance(part, pd.DataFrame) else part for part in parts)
        for name, column in chain.from_iterable(part.items() for part in aligned):
            observed.setdefault(f"{group}:{name}", column)  # targets may watch the same figure
    return frame_of(observed, table.index).reset_index()


def covariates_of(ensemble: Ensemble, data: Data) -> list[str]:
    return list(dict.fromkeys([*data.covariates, *ensemble.recipe.model.covariates(data)]))


def _contents(cohort: Cohort) -> pd.Series:
    """By exam_id, the start of each of its recordings' hashes, with spaces between."""
    hashes = (sha256[:HASH_LENGTH] for sha256 in cohort.recordings["sha256"].tolist())
    by_exam = grouped(cohort.recordings["exam_id"], hashes)
    return pd.Series([" ".join(sorted(set(each))) for each in by_exam.values()], list(by_exam), "str")


def _by_exam(rows: pd.DataFrame, exams: pd.Index) -> pd.DataFrame:
    """With that very index where they agree, so that no column needs aligning."""
    own = pd.Index(rows["exam_id"].array)
    return rows.set_axis(exams.rename(None) if own.equals(exams) else own)


def _features(examinations: Examinations, summarise: Summarise) -> pd.DataFrame:
    recordings = examinations.cohort.recordings
    rows = [summarise(examinations.arrays[sha256]) for sha256 in recordings["sha256"]]
    features = pd.DataFrame(rows, recordings["exam_id"], dtype=float)
    return features if features.index.is_unique else features.groupby("exam_id").mean()


def _by_one_fold(ensemble: Ensemble, examinations: Examinations, raw: Tables) -> Tables:
    """Scores as development had them. The mean over all folds is narrower, and would seem to drift."""
    table, folds = examinations.cohort.examinations, np.unique(ensemble.folds)
    if "fold" in table or len(folds) == 1:
        return raw
    dealt = table.assign(fold=folds[row_hashes(table[["patient_id"]]) % len(folds)])
    return ensemble.predict(replace(examinations, cohort=replace(examinations.cohort, examinations=dealt)))
