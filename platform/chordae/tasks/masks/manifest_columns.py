"""The columns that a manifest has for segmentation, typed."""

import pandas as pd

from chordae.tables.table import Table
from chordae.tasks.masks.annotations import BETWEEN, ED, ES

MASK_PATH = "mask_path"
_PHASES = {
    **dict.fromkeys(("ed", "enddiastole", "enddiastolic", "diastole"), ED),
    **dict.fromkeys(("es", "endsystole", "endsystolic", "systole"), ES),
    BETWEEN: BETWEEN,
}


def mask_column(table: Table) -> str | None:
    """A column called `mask` may also be a finding, such as an oxygen mask."""
    named = table.find("mask")
    holds_files = named and table.text(named).str.contains(r"\.[A-Za-z]\w*$").any()
    return table.find(MASK_PATH) or (named if holds_files else None)


def has_masks(table: Table) -> bool:
    return bool(mask_column(table) or table.find("outline"))


def mask_columns(table: Table) -> pd.DataFrame:
    """Every column, present or not. Frames count from 0."""
    absent = pd.Series(None, table.frame.index, dtype="str")

    def text(column: str | None) -> pd.Series:
        return table.text(column) if column and table.find(column) else absent

    def stated(column: str) -> pd.Series:
        return table.stated(column) if table.find(column) else absent

    def numbers(column: str) -> pd.Series:
        return table.numbers(column) if table.find(column) else absent.astype(float)

    frames = {column: numbers(column) for column in ("frame", "ed_frame", "es_frame")}
    for column, values in frames.items():
        if table.find(column):
            table.refuse((values < 0) | (values % 1 > 0), column, "not a frame's number, counted from 0")
    phase = stated("phase").str.lower().str.replace(r"[\W_]", "", regex=True).map(_PHASES).astype("str")
    if table.find("phase"):
        table.refuse(stated("phase").notna() & phase.isna(), "phase", "not ED, ES or between")
    spacing = {"row_mm": numbers("row_spacing_mm"), "column_mm": numbers("column_spacing_mm")}
    if (halved := spacing["row_mm"].isna() != spacing["column_mm"].isna()).any():
        column = table.find("row_spacing_mm") or "column_spacing_mm"
        table.refuse(halved, column, "row_spacing_mm and column_spacing_mm go together")
    return pd.DataFrame(
        {
            MASK_PATH: text(mask_column(table)).str.replace("\\", "/"),
            "outline": text("outline"),
            "phase": phase,
            "quality": stated("quality").str.lower(),
            **frames,
            **spacing,
        }
    )
