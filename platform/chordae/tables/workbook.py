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

import openpyxl
import pandas as pd

from chordae.errors import InputError
from chordae.tables.formats import check_size
from chordae.tables.grid import gather
from chordae.tables.header import HEAD_ROWS, Row, count_filled, count_required

# What zipfile and openpyxl raise on a damaged file; RuntimeError is for an encrypted or unknown packing.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, LookupError, ValueError, ParseError)


def read_workbook(path: Path, required: Sequence[str], known: Sequence[str]) -> pd.DataFrame:
    try:
        with zipfile.ZipFile(path) as archive:
            check_size(path, unpacked_bytes=sum(member.file_size for member in archive.infolist()))
        # openpyxl warns of styles and extensions that it would lose on saving; nothing is saved here.
        with (
            warnings.catch_warnings(action="ignore"),
            closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as values,
            closing(openpyxl.load_workbook(path, read_only=True)) as formulas,
        ):
            title = _choose_sheet(path, values, required, known)
            return gather(path, _rows(path, formulas[title], values[title]), required, pad=True)
    except _DAMAGE as error:
        raise InputError(
            f"{path}: the file is damaged, protected by a password or not an XLSX workbook ({error})."
        ) from None


def _choose_sheet(path: Path, book: Any, required: Sequence[str], known: Sequence[str]) -> str:
    """The one visible sheet that has the required columns, or failing that the nearest to it.

    Where none is required, any known column will do.
    """
    found = {}
    for sheet in book.worksheets:
        head = [[_text(cell) for cell in row] for row in islice(_cells(sheet), HEAD_ROWS)]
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


def _cells(sheet: Any) -> Iterator[Sequence[Any]]:
    # Some programs record a wrong extent, beyond which openpyxl would not read.
    sheet.reset_dimensions()
    return sheet.iter_rows()


def _rows(path: Path, formulas: Any, values: Any) -> Iterator[Row]:
    """Rows of text. openpyxl gives formulas or their results, so results are read only when one is met."""
    results = enumerate(_cells(values), 1)
    for number, row in enumerate(_cells(formulas), 1):
        if columns := [column for column, cell in enumerate(row) if cell.data_type == "f"]:
            row = next(cells for other, cells in results if other == number)
            for cell in (row[column] for column in columns):
                if cell.value is None and cell.data_type == "n":
                    raise InputError(
                        f"{path}, row {number}: the formula in {cell.coordinate} has no saved result. "
                        "Open the file in a spreadsheet program and save it again."
                    )
        yield [_text(cell) for cell in row]


def _text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime):
        return value.date().isoformat() if value.time() == time() else value.isoformat(" ")
    if isinstance(value, int | float) and value % 1 == 0 and abs(value) < 1e21:
        # The format 000 shows 7 as 007, and what the user sees is the identifier.
        digits = len(cell.number_format) if re.fullmatch("0+", cell.number_format) else 0
        return str(int(value)).zfill(digits)
    return str(value)
