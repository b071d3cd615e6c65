"""DOCSTRING"""

from dataclasses import replace

import numpy as np
import pandas as pd

from chordae.cohort.cohort import Cohort
from chordae.cohort.patient_sets import HASH_LENGTH
from chordae.model.ensemble import Ensemble
from chordae.model.method import EXAMINATIONS, Examinations, Method, Tables
from chordae.model.summaries import Summarise
from chordae.model.targets import as_matrix, output_names
from chordae.pipeline import Pipeline
from chordae.tasks.data import Data
from chordae.tasks.observations import (
    ACCURACY,
    ACQUISITION,
    COVARIATES,
    FEATURES,
    RAW,
    SCORES,
    TRUTH,
    WORSE,
    _lots,
    named,
)


def observe(pipeline: Pipeline, ensemble: Ensemble, examinations: Examinations, raw: Tables) -> pd.DataFrame:
    """One row an examination. `raw` holds the ensemble's predictions for some of them, or all."""
    cohort, data = examinations.cohort, examinations.data
    table = cohort.examinations.set_index("exam_id")
    groups = {COVARIATES: table[[name for name in covariates_of(ensemble, data) if name in table]]}
    comparable = _by_one_fold(ensemble, examinations, raw)
    if data.masks:
        groups[SCORES] = _measurements(comparable[1][EXAMINATIONS].set_index("exam_id"), list(table))
        groups[ACCURACY] = raw[0].filter(["exam_id", *WORSE]).groupby("exam_id").mean().astype(float)
    else:
        truth = groups[TRUTH] = truth_of(ensemble.method, table, data)
        scores = [f"p_{name}" for name in truth]
        groups[SCORES] = comparable[0].set_index("exam_id")[scores]
        groups[RAW] = raw[0].set_index("exam_id")[scores].set_axis(truth.columns, axis=1)
    if ensemble.recipe.model.representation:
        summarise = pipeline.representation.load().summarise
        groups |= {ACQUISITION: cohort.acquisition(), FEATURES: _features(examinations, summarise)}
    known = table[["patient_id", "acquired_at", "synthetic"]].assign(content=contents_of(cohort))
    parts = [named(group, frame).reindex(table.index) for group, frame in groups.items()]
    return pd.concat([known, *parts], axis=1).reset_index()


def covariates_of(ensemble: Ensemble, data: Data) -> list[str]:
    return list(dict.fromkeys([*data.covariates, *ensemble.recipe.model.covariates(data)]))


def truth_of(method: Method, labels: pd.DataFrame, data: Data) -> pd.DataFrame:
    """A column for each binary target and each class."""
    targets = method.targets(labels, data)
    return pd.DataFrame(as_matrix(targets), labels.index, output_names(targets), dtype=float)


def contents_of(cohort: Cohort) -> pd.Series:
    """By exam_id, the start of each of its recordings' hashes, with spaces between."""
    hashes = cohort.recordings["sha256"].str[:HASH_LENGTH]
    return hashes.groupby(cohort.recordings["exam_id"]).agg(lambda own: " ".join(sorted(set(own))))


def _features(examinations: Examinations, summarise: Summarise) -> pd.DataFrame:
    recordings = examinations.cohort.recordings
    rows = [summarise(examinations.arrays[sha256]) for sha256 in recordings["sha256"]]
    return pd.DataFrame(rows, recordings["exam_id"], dtype=float).groupby("exam_id").mean()


def _measurements(examinations: pd.DataFrame, context: list[str]) -> pd.DataFrame:
    """A segmenter's own figures, and how many of them it could not give."""
    numbers = examinations.drop(columns=context, errors="ignore").select_dtypes(float)
    measured = numbers.filter(regex="^(?!reference_|.*_frame$)")
    return measured.assign(**{"figures not measured": measured.isna().sum(axis=1)})


def _by_one_fold(ensemble: Ensemble, examinations: Examinations, raw: Tables) -> Tables:
    """Scores as development had them. The mean over all folds is narrower, and would seem to drift."""
    table, folds = examinations.cohort.examinations, np.unique(ensemble.folds)
    if "fold" in table or len(folds) == 1:
        return raw
    dealt = table.assign(fold=folds[_lots(table[["patient_id"]]).to_numpy() % len(folds)])
    return ensemble.predict(replace(examinations, cohort=replace(examinations.cohort, examinations=dealt)))
