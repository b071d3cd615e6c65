"""The one way out for every table: written whole or not at all, and safe to open in a spreadsheet."""

import csv
import math
import uuid
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd

from chordae.core.errors import InputError
from chordae.core.privacy import create
from chordae.tables.formats import SHEET_COLUMNS, SHEET_ROWS, table_suffix
from chordae.tables.formulas import escape

_CELL_CHARACTERS = 32_767


def write_table(frame: pd.DataFrame, path: Path | str) -> None:
    """Write `frame`, without its index, in the format that the suffix names."""
    path = Path(path)
    suffix = table_suffix(path)
    frame = frame.rename(columns=str)
    unfinished = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with create(unfinished) as file:
                if suffix == ".parquet":
                    frame.apply(_as_text).to_parquet(file, index=False)
                elif suffix == ".xlsx":
                    _write_workbook(frame, file, path)
                else:
                    _write_delimited(frame, file, suffix)
            unfinished.replace(path)
        finally:
            unfinished.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: the file cannot be written ({error.strerror or error}).") from None


def _as_text(column: pd.Series) -> pd.Series:
    """Columns of categories or of mixed objects become text; numbers and dates stay as they are."""
    return column.astype("str") if column.dtype.kind == "O" else column


def _write_delimited(frame: pd.DataFrame, file: BinaryIO, suffix: str) -> None:
    frame = frame.apply(lambda column: escape(_as_text(column)) if column.dtype.kind == "O" else column)
    names = escape(pd.Series(frame.columns, dtype="str"))
    # The csv module quotes only its own separator and line ending. A reader could split at the others.
    text = [names, *(column for _, column in frame.select_dtypes("str").items())]
    risky = any(cells.str.contains("[\r\t,;|]").any() for cells in text)
    frame.to_csv(
        file,
        sep="," if suffix.startswith(".csv") else "\t",
        header=list(names),
        index=False,
        lineterminator="\n",
        quoting=csv.QUOTE_NONNUMERIC if risky else csv.QUOTE_MINIMAL,
        # With no time and no name in it, the same table gives the same bytes.
        compression={"method": "gzip", "mtime": 0, "filename": ""} if suffix.endswith(".gz") else None,
    )


def _write_workbook(frame: pd.DataFrame, file: BinaryIO, path: Path) -> None:
    import openpyxl  # slow to import
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    if len(frame) >= SHEET_ROWS or len(frame.columns) > SHEET_COLUMNS:
        raise InputError(f"{path}: the table is too large for a worksheet. Write it as .csv or .parquet.")
    rows = [list(frame.columns), *frame.astype(object).to_numpy().tolist()]
    for number, row in enumerate(rows, 1):
        for text in filter(lambda value: isinstance(value, str), row):
            if len(text) > _CELL_CHARACTERS or ILLEGAL_CHARACTERS_RE.search(text):
                raise InputError(
                    f"{path}, row {number}: a worksheet cannot hold {text[:40]!r}. Write it as .csv."
                )

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()

    def cell(value: Any) -> Any:
        if pd.isna(value):
            return None
        if isinstance(value, float) and math.isfinite(value):
            data_type = "n"  # openpyxl would round to 16 digits, and a float needs up to 17
        elif isinstance(value, str | float | Path) or getattr(value, "tzinfo", None):
            data_type = "s"  # openpyxl would take =1+1 for a formula
        elif isinstance(value, int) and abs(value) >= 10**15:
            data_type = "s"  # a spreadsheet keeps 15 digits
        else:
            return value
        typed = WriteOnlyCell(sheet, str(value))
        typed.data_type = data_type
        return typed

    for row in rows:
        sheet.append([cell(value) for value in row])
    book.save(file)
