"""Reads and writes Excel workbooks."""

import math
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing
from datetime import datetime, time
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ExpatError

import numpy as np
import openpyxl
import pandas as pd
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

from chordae.core.errors import InputError, first_few
from chordae.tables.cells import frame_from_rows
from chordae.tables.header import HEAD_ROWS, Row, count_filled, count_required
from chordae.tables.limits import SHEET_COLUMNS, SHEET_ROWS, check_size
from chordae.tables.merged_cells import unmerged
from chordae.tables.table import Table
from chordae.tables.workbook_xml import Layout, WorkbookXml

_CELL_CHARACTERS = 32_767
# What zipfile and openpyxl raise on a damaged file; RuntimeError is for an encrypted or unknown packing.
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    RuntimeError,
    LookupError,
    OverflowError,
    ValueError,
    ParseError,
    ExpatError,
)


def read_workbook(path: Path, required: Sequence[str], known: Sequence[str]) -> Table:
    try:
        # openpyxl warns of styles and extensions that it would lose on saving; nothing is saved here.
        with zipfile.ZipFile(path) as archive, warnings.catch_warnings(action="ignore"):
            xml = WorkbookXml(path, archive)
            for title in xml.sheets:
                xml.layout(title, HEAD_ROWS)
            book = openpyxl.load_workbook(path, read_only=True, data_only=True, keep_links=False)
            with closing(book):
                title = _choose_sheet(path, book, required, known)
                layout = xml.layout(title)
                _require_results(path, layout)
                rows = unmerged(path, _rows(path, book[title]), layout, required)
                frame = frame_from_rows(path, rows, required, pad=True)
    except _DAMAGE as error:
        raise InputError(
            f"{path}: the file is damaged, protected by a password or not an XLSX workbook ({error})."
        ) from None
    _refuse_hidden_rows(path, frame[frame.index.isin(layout.hidden_rows)])
    hidden = {name for column, name in enumerate(frame.columns, 1) if column in layout.hidden_columns}
    return Table(path, frame, hidden=hidden)


def write_workbook(frame: pd.DataFrame, file: BinaryIO, path: Path) -> None:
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


def _choose_sheet(path: Path, book: Any, required: Sequence[str], known: Sequence[str]) -> str:
    """The one visible sheet that has the required columns, or failing that the nearest to it.

    Where none is required, any known column will do.
    """
    found = {}
    for sheet in book.worksheets:
        head = list(islice(_rows(path, sheet), HEAD_ROWS))
        if sheet.sheet_state == "visible" and any(map(count_filled, head)):
            found[sheet.title] = max(count_required(row, required or known) for row in head)
    if not found:
        raise InputError(f"{path}: the table is empty.")
    enough = count_required(required, required) or min(len(known), 1)
    complete = [title for title, count in found.items() if count >= enough]
    if len(complete) > 1:
        raise InputError(
            f"{path}: the sheets {', '.join(map(repr, complete))} could each be the table. "
            "Save the one that you mean as a file of its own, or hide the others."
        )
    return max(found, key=found.__getitem__)


def _require_results(path: Path, layout: Layout) -> None:
    if layout.uncalculated:
        row, cell = layout.uncalculated
        raise InputError(
            f"{path}, row {row}: the formula in {cell} has no saved result. "
            "Open the file in a spreadsheet program and save it again."
        )


def _refuse_hidden_rows(path: Path, hidden: pd.DataFrame) -> None:
    """They may have been excluded, or only be out of the way."""
    rows = hidden.dropna(how="all").index.to_series()
    if len(rows):
        runs = rows.groupby((rows.diff() != 1).cumsum()).agg(["first", "last"]).to_numpy()
        named = first_few((f"{first} to {last}" if last > first else first for first, last in runs), 12)
        raise InputError(
            f"{path}: the sheet has {len(rows):,} hidden row{'s' * (len(rows) > 1)} with values ({named}). "
            "To keep them, clear any filter and unhide them. To leave them out, delete them, or copy the "
            "visible cells to a file of their own."
        )


def _rows(path: Path, sheet: Any) -> Iterator[Row]:
    # Some programs record a wrong extent, beyond which openpyxl would not read.
    sheet.reset_dimensions()
    cells = 0
    for row in sheet.iter_rows():
        cells += len(row)  # with the gaps, which the file leaves out
        check_size(path, cells=cells)
        yield [_text(cell) for cell in row]


def _text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime):
        return value.date().isoformat() if value.time() == time() else value.isoformat(" ")
    if isinstance(value, int | float) and value % 1 == 0:
        if abs(value) >= 1e15:  # a spreadsheet keeps 15 digits, and shows the loss in this way
            return np.format_float_scientific(float(value), trim="-").upper()
        # The format 000 shows 7 as 007, and what the user sees is the identifier.
        digits = len(cell.number_format) if re.fullmatch("0+", cell.number_format) else 0
        return str(int(value)).zfill(digits)
    return str(value)
