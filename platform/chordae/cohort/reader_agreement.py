"""Two readers' labels: how well they agree, and the label that results."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from chordae.core.errors import InputError
from chordae.tables.table import Table


def consensus_labels(table: Table, readers: Sequence[str], label: str) -> tuple[Table, str]:
    """The table with one label in place of the readers' columns, which would give it away, and a summary.

    The column `label`, if there is one, holds the adjudicated label. It is needed where readers differ.
    """
    columns = [str(table.text(name).name) for name in readers]
    final = table.find(label) or label
    if len(readers) != 2 or len({*columns, final}) != 3:
        raise InputError("give --reader twice, for two columns, and --consensus for a third.")
    one, other = _comparable(table, columns)
    both = one.notna() & other.notna()
    agreed = both & (one == other)
    kappa = cohens_kappa(one[both], other[both])
    settled = table.text(columns[0]).where(agreed)
    overruled = 0
    if table.find(label):
        adjudicated, call = _comparable(table, [final, columns[0]])
        overruled = int((agreed & adjudicated.notna() & (adjudicated != call)).sum())
        settled = table.text(final).where(adjudicated.notna(), settled)
    table.refuse(
        settled.isna() & (one.notna() | other.notna()),
        columns[0],
        f"{columns[1]!r} does not say the same (Cohen's kappa is {kappa:.3f}). "
        f"Give the adjudicated label of these rows in a column {final!r}",
    )
    frame = table.frame.drop(columns=columns).assign(**{final: settled})
    summary = (
        f"Readers: Cohen's kappa is {'undefined' if np.isnan(kappa) else f'{kappa:.3f}'} over {both.sum():,} "
        f"rows{_weighted(one[both], other[both])}. Disagreements, all resolved: {(both & ~agreed).sum():,}"
    ) + (f". Agreed labels that the consensus overrules: {overruled:,}" if overruled else "")
    return replace(table, frame=frame), summary


def cohens_kappa(one: pd.Series, other: pd.Series) -> float:
    """NaN where chance alone would give full agreement."""
    chance = one.value_counts(normalize=True).mul(other.value_counts(normalize=True), fill_value=0).sum()
    return float(((one == other).mean() - chance) / (1 - chance)) if len(one) and chance < 1 else np.nan


def _weighted(one: pd.Series, other: pd.Series) -> str:
    """For grades that are numbers."""
    from sklearn.metrics import cohen_kappa_score

    if one.dtype != float or len(grades := np.union1d(one, other)) < 3:
        return ""
    kappa = cohen_kappa_score(*(np.searchsorted(grades, each) for each in (one, other)), weights="quadratic")
    return f", and {kappa:.3f} with quadratic weights"


def _comparable(table: Table, columns: Sequence[str]) -> list[pd.Series]:
    """So that "yes" agrees with 1, 2.0 with 2, and "VSD" with "vsd"."""
    for read in (table.binary, table.numbers):
        with suppress(InputError):
            return [read(column) for column in columns]
    return [table.stated(column).str.casefold() for column in columns]
