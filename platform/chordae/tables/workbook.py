"""Reads Excel workbooks."""

import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing
from datetime import datetime, time
from itertools import islice
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ExpatError

import numpy as np
import openpyxl
import pandas as pd

from chordae.core.errors import InputError, first_few
from chordae.tables.cells import frame_from_rows
from chordae.tables.formats import check_size
from chordae.tables.header import HEAD_ROWS, Row, count_filled, count_required
from chordae.tables.merged_cells import unmerged
from chordae.tables.workbook_xml import Layout, WorkbookXml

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


def read_workbook(path: Path, required: Sequence[str], known: Sequence[str]) -> tuple[pd.DataFrame, set[str]]:
    """The table's cells, and the names of its hidden columns."""
    try:
        # openpyxl warns of styles and extensions that it would lose on saving; nothing is saved here.
        with zipfile.ZipFile(path) as archive, warnings.catch_warnings(action="ignore"):
            survey = WorkbookXml(path, archive)
            for title in survey.sheets:
                survey.layout(title, HEAD_ROWS)
            book = openpyxl.load_workbook(path, read_only=True, data_only=True, keep_links=False)
            with closing(book):
                title = _choose_sheet(path, book, required, known)
                layout = survey.layout(title)
                _require_results(path, layout)
                rows = unmerged(path, _rows(path, book[title]), layout, required)
                frame = frame_from_rows(path, rows, required, pad=True)
    except _DAMAGE as error:
        raise InputError(
            f"{path}: the file is damaged, protected by a password or not an XLSX workbook ({error})."
        ) from None
    _refuse_hidden_rows(path, frame[frame.index.isin(layout.hidden_rows)])
    return frame, {name for column, name in enumerate(frame.columns, 1) if column in layout.hidden_columns}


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
