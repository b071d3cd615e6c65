"""The baseline table: who is in each group, and whether the groups differ."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy  # loads scipy.stats, which is slow, only on first use

from chordae.evaluation.rare_values import FEWEST_PATIENTS, MISSING
from chordae.evaluation.subgroups import subgroup_levels

SMALLEST_EXPECTED = 5  # Cochran's rule: chi-square needs this in four cells of five


@dataclass(frozen=True)
class Characteristic:
    name: str
    quartiles: pd.DataFrame | None  # (3, groups), for a number
    counts: pd.DataFrame  # (levels, groups); for a number, only the level `missing`
    test: str
    p: float


def one_row_per_patient(rows: pd.DataFrame) -> pd.DataFrame:
    """The tests assume independent rows. Choosing by identifier makes the rows' order irrelevant."""
    if rows["patient_id"].is_unique:
        return rows
    keys = ["exam_id"] if "exam_id" in rows else list(rows.columns)
    return rows.sort_values(keys).drop_duplicates("patient_id")


def describe(patients: pd.DataFrame, name: str, group: pd.Series) -> Characteristic:
    values = patients[name]
    if pd.api.types.is_numeric_dtype(values) and values.nunique() > 2:
        return _number(name, values.astype(float), group)
    counts = pd.crosstab(subgroup_levels(patients, name), group).rename(index=str)
    return Characteristic(name, None, counts, *_independence(counts.drop(index=MISSING, errors="ignore")))


def _number(name: str, values: pd.Series, group: pd.Series) -> Characteristic:
    grouped = values.groupby(group, observed=True)
    quartiles = grouped.quantile([0.25, 0.5, 0.75]).unstack().T
    # The quartiles of so few are their own values.
    quartiles.loc[:, grouped.count() < FEWEST_PATIENTS] = np.nan
    missing = values.isna().groupby(group, observed=True).sum().to_frame(MISSING).T
    samples = [sample.dropna() for _, sample in grouped if sample.count()]
    p = float(scipy.stats.kruskal(*samples).pvalue) if len(samples) > 1 else np.nan
    return Characteristic(name, quartiles, missing[missing.any(axis=1)], "Kruskal-Wallis", p)


def _independence(counts: pd.DataFrame) -> tuple[str, float]:
    table = counts.loc[:, counts.any()].to_numpy()
    if min(table.shape) < 2:
        return "", np.nan
    expected = scipy.stats.contingency.expected_freq(table)
    if expected.min() >= 1 and np.mean(expected >= SMALLEST_EXPECTED) >= 0.8:
        return "chi-square", float(scipy.stats.chi2_contingency(table, correction=False).pvalue)
    if table.shape == (2, 2):
        return "Fisher", float(scipy.stats.fisher_exact(table).pvalue)
    simulated = scipy.stats.MonteCarloMethod(rng=np.random.default_rng(0))
    return "Fisher, simulated", scipy.stats.fisher_exact(table, method=simulated).pvalue.item()
