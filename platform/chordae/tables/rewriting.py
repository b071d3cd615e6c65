"""Carries a table's cells into another file without changing what they mean."""

import pandas as pd

from chordae.tables.covariates import holds_codes
from chordae.tables.numbers import MARKS, is_ambiguous
from chordae.tables.table import Table


def with_unambiguous_numbers(table: Table, key: str) -> pd.DataFrame:
    """What 1.234 means depends on the rest of its table and on the separator, which a new file loses."""
    frame = table.frame.copy()
    for column in frame.columns.drop([key, table.find("patient_id"), table.find("exam_id")], errors="ignore"):
        frame[column] = unambiguous_column(table, column)
    return frame


def unambiguous_column(table: Table, column: str) -> pd.Series:
    ambiguous = any(is_ambiguous(table.text(column), mark).any() for mark in MARKS)
    if ambiguous and table.is_numeric(column) and not holds_codes(table.stated(column)):
        return table.numbers(column).map(repr, na_action="ignore").astype("str")
    return table.frame[column]
