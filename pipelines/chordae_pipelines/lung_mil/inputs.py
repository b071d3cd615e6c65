"""From examinations to arrays: an instance for each recording, and a row of clinical values."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from chordae.core.errors import InputError
from chordae.evaluation.rare_values import POOLED, pool_rare
from chordae.model.method import Examinations
from chordae.tables.covariates import most_levels

# The levels of each clinical variable, or None for a number.
Levels = Mapping[str, Sequence[str] | None]


def mean_features(examinations: Examinations) -> np.ndarray:
    """Float32 (recordings, width). A video is one instance, so that a long one has no more say."""
    arrays = map(examinations.arrays.__getitem__, examinations.cohort.recordings["sha256"].tolist())
    return np.array([each.sum(axis=0) / len(each) for each in arrays], np.float32)


def one_hot_sites(examinations: Examinations, sites: Sequence[str]) -> np.ndarray:
    """Float32 (recordings, sites)."""
    views = examinations.cohort.recordings["view"].fillna("").to_numpy(str)
    return (views[:, None] == np.array(sites, dtype=str)).astype(np.float32)


def bag_positions(examinations: Examinations) -> tuple[np.ndarray, np.ndarray]:
    """For each recording: its examination, and its place in that examination's bag."""
    cohort = examinations.cohort
    case = pd.Index(cohort.examinations["exam_id"]).get_indexer(cohort.recordings["exam_id"])
    return case, cohort.recordings.groupby("exam_id").cumcount().to_numpy()


def levels_of(table: pd.DataFrame, variables: Sequence[str]) -> Levels:
    levels: dict[str, list[str] | None] = dict.fromkeys(variables)
    for name in variables:
        if not pd.api.types.is_numeric_dtype(table[name]):
            values = table[name].str.casefold()
            # So many would be names or free text.
            if (found := values.nunique()) > most_levels(table["patient_id"].nunique()):
                raise InputError(f"the clinical variable {name!r} has {found} levels: it is no category.")
            # The levels are stored with the model.
            levels[name] = list(
                pool_rare(values.dropna().astype("category"), table["patient_id"]).cat.categories
            )
    return levels


def is_pooled(values: pd.Series, levels: Sequence[str] | None) -> pd.Series:
    """A model with a level for rare values cannot tell a new value from one of those."""
    text = _as_levels(values, levels or ())
    return text.notna() & ~text.isin(levels or ()) & (POOLED in (levels or ()))


def _as_levels(values: pd.Series, levels: Sequence[str]) -> pd.Series:
    """In the model's spelling: 12.0 is its level 12, and NA is missing unless it has such a level."""
    text = values.astype("str").str.casefold()
    whole = text.str.removesuffix(".0").map({level.removesuffix(".0"): level for level in levels})
    return text.where(text.isin(levels), whole.astype("str").fillna(text.mask(text == "na")))


def column_owners(levels: Levels) -> list[str]:
    return [name for name, known in levels.items() for _ in (known if known is not None else [name])]


def clinical_matrix(table: pd.DataFrame, levels: Levels) -> np.ndarray:
    """Float32 (cases, columns), NaN where a value is missing or a level is unknown."""
    columns = []
    for name, known in levels.items():
        if known is None:
            # The gate gives every version one table, whose site codes an earlier one may know as numbers.
            values = pd.to_numeric(table[name], errors="coerce")
            if values.count() < table[name].count():
                raise InputError(f"the column {name!r} holds text, and the model was trained on numbers.")
            columns.append(values.to_numpy(float))
        else:
            text = _as_levels(table[name], known).mask(is_pooled(table[name], known), POOLED)
            columns += [np.where(text.isin(known), text == level, np.nan) for level in known]
    return np.column_stack(columns).astype(np.float32)
