"""Reads and writes CSV and TSV files, gzipped or not."""

import csv
import gzip
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from io import BufferedIOBase
from itertools import chain
from pathlib import Path
from typing import BinaryIO, TextIO

import pandas as pd

from chordae.core.errors import InputError
from chordae.tables.cells import frame_from_rows
from chordae.tables.formulas import escape, unescape
from chordae.tables.header import HEAD_ROWS, Row, count_filled, count_required, find_header
from chordae.tables.limits import check_size, check_width
from chordae.tables.table import Table
from chordae.tables.unquoted import unquoted_columns

# On a tie the earlier wins: commas are far more often part of a cell than tabs or semicolons are.
_SEPARATORS = "\t;,|"
_MAX_LINE = 2**20


def read_delimited(path: Path, required: Sequence[str], known: Sequence[str]) -> Table:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig", newline="") as stream:
            lines = _lines(path, stream)
            head = _head(lines)
            if head and (declared := re.match(r'"?sep=(.)', head[0], re.IGNORECASE)):
                separator, head[0] = declared[1], "\n"
            else:
                separator = max(_SEPARATORS, key=lambda candidate: _fit_of(head, candidate, required))
            with opener(path, "rb") as raw:
                _check_extent(path, raw, separator)
            rows, shortcut = (
                _rows(path, chain(head, lines), separator),
                partial(unquoted_columns, path, separator),
            )
            frame = frame_from_rows(path, rows, required, pad=False, shortcut=shortcut)
    except UnicodeDecodeError:
        raise InputError(
            f'{path}: the file is not UTF-8 text. Save it as UTF-8 ("CSV UTF-8" in Excel).'
        ) from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path}: the file is cut short, damaged or not gzipped ({error}).") from None
    names = unescape(frame.columns.to_series())
    return Table(path, frame.apply(unescape).set_axis(list(names), axis="columns"), separator)


def write_delimited(frame: pd.DataFrame, file: BinaryIO, path: Path) -> None:
    name = path.name.lower()
    frame = frame.apply(lambda column: escape(column.astype("str")) if column.dtype.kind == "O" else column)
    names = escape(pd.Series(frame.columns, dtype="str"))
    # The csv module quotes only its own separator and line ending. A reader could split at the others.
    text = [names, *(column for _, column in frame.select_dtypes("str").items())]
    risky = any(cells.str.contains("[\r\t,;|]").any() for cells in text)
    frame.to_csv(
        file,
        sep="," if name.endswith((".csv", ".csv.gz")) else "\t",
        header=list(names),
        index=False,
        lineterminator="\n",
        quoting=csv.QUOTE_NONNUMERIC if risky else csv.QUOTE_MINIMAL,
        # With no time and no name in it, the same table gives the same bytes.
        compression={"method": "gzip", "mtime": 0, "filename": ""} if name.endswith(".gz") else None,
    )


def _head(lines: Iterator[str]) -> list[str]:
    """The first lines, which are parsed several times over to find the separator."""
    head, size = [], 0
    for line in lines:
        head.append(line)
        size += len(line)
        if len(head) == HEAD_ROWS or size > _MAX_LINE:
            break
    return head


def _check_extent(path: Path, stream: BufferedIOBase, separator: str) -> None:
    """Counting bytes and separators refuses a table that is too large before any of it is held."""
    size = lines = separators = 0
    while block := stream.read(_MAX_LINE):
        size += len(block)
        lines += block.count(b"\n") or block.count(b"\r")
        separators += block.count(separator.encode())
        check_size(path, unpacked_bytes=size, rows=lines - HEAD_ROWS, cells=lines + separators)


def _lines(path: Path, stream: TextIO) -> Iterator[str]:
    while line := stream.readline(_MAX_LINE):
        if len(line) == _MAX_LINE:
            raise InputError(
                f"{path}: a line has {_MAX_LINE:,} characters or more, too many for a table's row."
            )
        yield line


def _rows(path: Path, lines: Iterable[str], separator: str) -> Iterator[Row]:
    number = 1
    try:
        # Without `strict`, a quotation mark that is never closed swallows the rest of the file.
        for row in csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True):
            check_width(path, len(row))
            yield row
            number += 1
    except csv.Error as error:
        other = (
            f"a cell has over {csv.field_size_limit():,} characters"
            if "field limit" in str(error)
            else "text follows the closing one"
        )
        raise InputError(f"{path}, row {number}: a double quote is not closed, or {other}.") from None


def _fit_of(lines: Sequence[str], separator: str, required: Sequence[str]) -> tuple[int, ...]:
    """How well a separator explains the first lines; larger is better."""
    try:
        rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return ()
    if not rows:
        return ()
    position = find_header(rows, required)
    header = rows[position]
    found = count_required(header, required)
    splits = count_filled(header) > 1
    even = all(len(row) == len(header) for row in rows[position:-1] if count_filled(row))
    return (
        found,
        even and (splits or found > 0),
        splits,
        -position,
        _well_quoted(lines, separator),
        len(header),
    )


def _well_quoted(lines: Sequence[str], separator: str) -> bool:
    try:
        list(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return False
    return True
