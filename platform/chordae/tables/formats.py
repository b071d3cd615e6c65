"""The formats of tables. To add one, write its reader and writer in a module, and list them in `FORMATS`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import pandas as pd

from chordae.core.errors import InputError
from chordae.tables.delimited import read_delimited, write_delimited
from chordae.tables.table import Table


@dataclass(frozen=True)
class Format:
    description: str
    suffixes: tuple[str, ...]
    # The cells as text. The required and the known names of columns help to find the header.
    read: Callable[[Path, Sequence[str], Sequence[str]], Table]
    write: Callable[[pd.DataFrame, BinaryIO, Path], None]  # into an open draft of that path


def _read_xlsx(path: Path, required: Sequence[str], known: Sequence[str]) -> Table:
    from chordae.tables.workbook import read_workbook  # openpyxl is slow to import

    return read_workbook(path, required, known)


def _write_xlsx(frame: pd.DataFrame, file: BinaryIO, path: Path) -> None:
    from chordae.tables.workbook import write_workbook

    write_workbook(frame, file, path)


def _read_parquet(path: Path, required: Sequence[str], known: Sequence[str]) -> Table:
    from chordae.tables.parquet import read_parquet  # an exported model may have no PyArrow

    return read_parquet(path, required, known)


def _write_parquet(frame: pd.DataFrame, file: BinaryIO, path: Path) -> None:
    from chordae.tables.parquet import write_parquet

    write_parquet(frame, file, path)


_DELIMITED = (".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz", ".txt.gz")
FORMATS = (
    Format("a .csv or .tsv file (either may be gzipped)", _DELIMITED, read_delimited, write_delimited),
    Format(".xlsx", (".xlsx",), _read_xlsx, _write_xlsx),
    Format(".parquet", (".parquet",), _read_parquet, _write_parquet),
)
SUFFIXES = tuple(suffix for known in FORMATS for suffix in known.suffixes)


def format_of(path: Path) -> Format:
    for known in FORMATS:
        if path.name.lower().endswith(known.suffixes):
            return known
    *others, last = (known.description for known in FORMATS)
    raise InputError(f"{path}: a table must be {', '.join(others)} or {last}.")
