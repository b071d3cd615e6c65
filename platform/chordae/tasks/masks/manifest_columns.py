"""The columns that a manifest has for segmentation, typed."""

import pandas as pd

from chordae.cohort.manifest import file_paths
from chordae.tables.table import Table
from chordae.tasks.masks.annotations import BETWEEN, ED, ES

MASK_PATH = "mask_path"
RESERVED_COLUMNS = (MASK_PATH, "mask", "outline", "frame", "phase", "ed_frame", "es_frame", "quality")
SPACING_COLUMNS = ("row_spacing_mm", "column_spacing_mm")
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


def mask_columns(table: Table) -> pd.DataFrame:
    """Every column, present or not. Frames count from 0."""
    paths = mask_column(table) or MASK_PATH
    stated_side = table.find("row_spacing_mm") or "column_spacing_mm"
    table = table.with_columns(*RESERVED_COLUMNS, *SPACING_COLUMNS)
    frames = {column: table.numbers(column) for column in ("frame", "ed_frame", "es_frame")}
    for column, values in frames.items():
        table.refuse((values < 0) | (values % 1 > 0), column, "not a frame's number, counted from 0")
    stated = table.stated("phase")
    phase = stated.str.lower().str.replace(r"[\W_]", "", regex=True).map(_PHASES).astype("str")
    table.refuse(stated.notna() & phase.isna(), "phase", "not ED, ES or between")
    row_mm, column_mm = map(table.numbers, SPACING_COLUMNS)
    table.refuse(
        row_mm.isna() != column_mm.isna(), stated_side, "row_spacing_mm and column_spacing_mm go together"
    )
    columns = {MASK_PATH: file_paths(table, paths), "outline": table.text("outline"), "phase": phase}
    quality = table.stated("quality").str.lower()
    return pd.DataFrame(columns | frames).assign(quality=quality, row_mm=row_mm, column_mm=column_mm)
