"""Splits the body of a long table with Arrow, where no quotation mark or fault needs the `csv` module."""

from pathlib import Path
from typing import Any

import pandas as pd

from chordae.tables.cells import cleaned
from chordae.tables.header import HEAD_ROWS
from chordae.tables.limits import MAX_CELL_CHARACTERS

SIZES = range(2**19, 2**28)  # bytes. A smaller file gains nothing, and a larger one is not held whole


def unquoted_columns(path: Path, separator: str, width: int) -> list[Any] | None:
    """The cells after the first `HEAD_ROWS`. None leaves them to `csv`, which names the row of any fault."""
    if path.stat().st_size not in SIZES or path.suffix.lower() == ".gz" or separator not in "\t;,|":
        return None
    if b'"' in (content := path.read_bytes()) or not _has_short_lines(content):
        return None
    try:
        import pyarrow as pa
        from pyarrow import csv
    except ImportError:  # as in an exported model
        return None
    names = list(map(str, range(width)))
    try:
        table = csv.read_csv(
            pa.BufferReader(content),
            csv.ReadOptions(skip_rows=HEAD_ROWS, column_names=names, use_threads=False),
            csv.ParseOptions(delimiter=separator, quote_char=False, ignore_empty_lines=False),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid:
        return None
    return [cleaned(pd.Series(column, dtype="str")) for column in table.columns]


def _has_short_lines(content: bytes) -> bool:
    """If each stretch of half the limit has a line's end, no cell or line can pass the limit."""
    half = MAX_CELL_CHARACTERS // 2
    return all(content.find(b"\n", start, start + half) >= 0 for start in range(0, len(content) - half, half))
