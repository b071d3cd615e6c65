"""Pools values that few patients share. Reports, tracked metrics, the gate and saved models all do so."""

import pandas as pd

FEWEST_PATIENTS = 5  # a value that fewer share may be a name, or single someone out
MISSING = "missing"  # a level that names nobody, however rare it is
POOLED = "rarer values"
POOLING = f"Values that fewer than {FEWEST_PATIENTS} patients share are pooled as “{POOLED}”."


def shared_values(values: pd.Series, patient_ids: pd.Series) -> list[str]:
    """Those that may be named, sorted."""
    patients = patient_ids.groupby(values, observed=True).nunique()
    return patients.index[patients >= FEWEST_PATIENTS].tolist()


def pool_rare(levels: pd.Series, patient_ids: pd.Series) -> pd.Series:
    """The same categories in the same order, but with the rare ones as one, which comes last."""
    nameable = {*shared_values(levels, patient_ids), MISSING} - {POOLED}
    named = [level for level in levels.cat.categories if level in nameable]
    return levels.cat.set_categories([*named, POOLED]).fillna(POOLED).cat.remove_unused_categories()


def levels_among(rows: pd.DataFrame, levels: pd.DataFrame) -> pd.DataFrame:
    """A level that is common in a whole table may be rare in one split of it."""
    pooled = {name: pool_rare(levels.loc[rows.index, name], rows["patient_id"]) for name in levels}
    return pd.DataFrame(pooled, rows.index)
