"""Turns a column into levels."""

import re
from itertools import pairwise

import numpy as np
import pandas as pd

from chordae.core.errors import InputError
from chordae.evaluation.names import ALL
from chordae.evaluation.rare_values import MISSING, pool_rare
from chordae.tables.covariates import most_levels
from chordae.tables.header import normalise_name

SMALLEST_GROUP = 10  # patients; figures for fewer say little about the model and much about the patients
MOST_VALUES = 10  # a numeric column with more is banded
IDENTIFIERS = ("patient_id", "exam_id", "path")


def subgroup_levels(frame: pd.DataFrame, column: str) -> pd.Series:
    """Each row's level, with the rare ones pooled. A column that would name patients is refused."""
    if column == ALL or normalise_name(column) in IDENTIFIERS:
        raise InputError(
            f"the column {column!r} cannot define groups: it is an identifier or a reserved name."
        )
    values = frame[column]
    if not pd.api.types.is_numeric_dtype(values):
        distinct, patients = values.nunique(), frame["patient_id"][values.notna()].nunique()
        if distinct > most_levels(patients):
            raise InputError(
                f"the column {column!r} cannot define groups: with {distinct} values among {patients} "
                "patients it could identify them. If it is a number, leave its unknown cells empty, and "
                "give it the kind `number`, by --kind or data.kinds."
            )
    return pool_rare(levels(values), frame["patient_id"])


def subgroup_rows(levels: pd.DataFrame) -> dict[tuple[str, str], np.ndarray]:
    """Row numbers, by column and level. The first group is all the rows."""
    members = {(ALL, ALL): np.arange(len(levels))}
    for column, values in levels.items():
        codes = values.cat.codes.to_numpy()
        for code in np.unique(codes):
            members[column, values.cat.categories[code]] = np.flatnonzero(codes == code)
    return members


def levels(values: pd.Series, bands: int = 4, most_values: int = MOST_VALUES) -> pd.Series:
    """Text as it is; numbers as they are or in quantile bands; and missing as a level of its own."""
    if pd.api.types.is_bool_dtype(values) or not pd.api.types.is_numeric_dtype(values):
        text = values.astype("str")
        named = text.astype(pd.CategoricalDtype(sorted(sorted(text.dropna().unique()), key=natural_order)))
    elif values.nunique() <= most_values:
        named = values.astype(float).astype("category").cat.rename_categories(_plain)
    else:
        named = _banded(values.astype(float), bands)
    if MISSING not in named.cat.categories:
        named = named.cat.add_categories(MISSING)
    return named.fillna(MISSING).cat.remove_unused_categories()


def _banded(values: pd.Series, bands: int) -> pd.Series:
    known = values.dropna().to_numpy()
    shares = np.linspace(0, 1, bands + 1)[1:-1]
    # Where most rows share the lowest value, as with a count of zero, band the rest.
    basis = known if np.quantile(known, shares[-1]) > known.min() else known[known > known.min()]
    edges = np.quantile(basis, shares, method="inverted_cdf")
    # Round edges read well, and are not any one patient's exact value.
    spread = np.ptp(edges) or np.ptp(known)
    edges = np.unique(edges.round(1 - int(np.floor(np.log10(spread)))))
    names = [_plain(edge) for edge in edges]
    between = [f"{low} to under {high}" for low, high in pairwise(names)]
    labels = [f"under {names[0]}", *between, f"{names[-1]} or more"]
    return pd.cut(values, [-np.inf, *edges, np.inf], right=False, labels=labels)


def natural_order(level: str) -> list[str | int]:
    """Site 2 comes before site 10, and version 1.2 before 1.10."""
    parts = re.split(r"(\d{1,18})", level)
    return [int(part) if position % 2 else part for position, part in enumerate(parts)]


def _plain(number: float) -> str:
    return np.format_float_positional(number + 0.0, trim="-")
