"""Observes scored examinations for drift. `tasks/drift_observations.py` describes the table."""

from dataclasses import replace

import numpy as np
import pandas as pd

from chordae.cohort.cohort import Cohort
from chordae.cohort.patient_sets import HASH_LENGTH
from chordae.model.drift_features import Summarise
from chordae.model.ensemble import Ensemble
from chordae.model.method import Examinations
from chordae.pipeline import Pipeline
from chordae.tasks.data import Data
from chordae.tasks.drift import Drift
from chordae.tasks.drift_observations import ACQUISITION, COVARIATES, FEATURES, named, row_hashes
from chordae.tasks.scores import Tables


def observe(pipeline: Pipeline, ensemble: Ensemble, examinations: Examinations, raw: Tables) -> pd.DataFrame:
    """One row an examination. `raw` holds the ensemble's predictions for some of them, or all."""
    cohort, data = examinations.cohort, examinations.data
    table = cohort.examinations.set_index("exam_id")
    groups = {COVARIATES: [table[[name for name in covariates_of(ensemble, data) if name in table]]]}
    labels, (rows, others) = ensemble.method.targets(table, data), _by_one_fold(ensemble, examinations, raw)
    # A study joins covariates to its tables, and they must not pass for the model's own figures.
    others = {name: each.drop(columns=table.columns, errors="ignore") for name, each in others.items()}
    for target in ensemble.method.predicted:
        for group, columns in Drift.of(target).observe(labels, raw, (rows, others)).items():
            groups.setdefault(group, []).append(columns)
    if ensemble.recipe.model.representation:
        summarise = pipeline.representation.load().summarise
        groups |= {ACQUISITION: [cohort.acquisition()], FEATURES: [_features(examinations, summarise)]}
    known = table[["patient_id", "acquired_at", "synthetic"]].assign(content=_contents(cohort))
    parts = [named(group, each).reindex(table.index) for group, frames in groups.items() for each in frames]
    observed = pd.concat([known, *parts], axis=1)
    return observed.loc[:, ~observed.columns.duplicated()].reset_index()  # targets may watch the same figure


def covariates_of(ensemble: Ensemble, data: Data) -> list[str]:
    return list(dict.fromkeys([*data.covariates, *ensemble.recipe.model.covariates(data)]))


def _contents(cohort: Cohort) -> pd.Series:
    """By exam_id, the start of each of its recordings' hashes, with spaces between."""
    hashes = cohort.recordings["sha256"].str[:HASH_LENGTH]
    return hashes.groupby(cohort.recordings["exam_id"]).agg(lambda each: " ".join(sorted(set(each))))


def _features(examinations: Examinations, summarise: Summarise) -> pd.DataFrame:
    recordings = examinations.cohort.recordings
    rows = [summarise(examinations.arrays[sha256]) for sha256 in recordings["sha256"]]
    return pd.DataFrame(rows, recordings["exam_id"], dtype=float).groupby("exam_id").mean()


def _by_one_fold(ensemble: Ensemble, examinations: Examinations, raw: Tables) -> Tables:
    """Scores as development had them. The mean over all folds is narrower, and would seem to drift."""
    table, folds = examinations.cohort.examinations, np.unique(ensemble.folds)
    if "fold" in table or len(folds) == 1:
        return raw
    dealt = table.assign(fold=folds[row_hashes(table[["patient_id"]]) % len(folds)])
    return ensemble.predict(replace(examinations, cohort=replace(examinations.cohort, examinations=dealt)))
