"""Gathers the rows of a text file or a worksheet into columns of text."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from chordae.core.errors import InputError
from chordae.tables.header import HEAD_ROWS, Row, check_header, count_filled, find_header
from chordae.tables.limits import check_size

# Only one batch is Python strings at a time; pandas packs the rest in Arrow arrays, if it has PyArrow.
_BATCH_CELLS, _BATCH_ROWS = 50_000, 128
# White space, then what exports and pasting leave: NUL, zero-width space, word joiner, byte-order mark.
INVISIBLE = "".join(filter(str.isspace, map(chr, range(0x3001)))) + "\0\u200b\u2060\ufeff"


def frame_from_rows(
    path: Path,
    rows: Iterator[Row],
    required: Sequence[str],
    *,
    pad: bool,
    shortcut: Callable[[int], list[Any] | None] = lambda width: None,
) -> pd.DataFrame:
    """The rows under the header, indexed by row number. `pad` is for worksheets, which omit empty cells.

    `shortcut` may give the columns of all that follows the first `HEAD_ROWS`, faster than `rows` would.
    """
    head = list(islice(rows, HEAD_ROWS))
    if not any(map(count_filled, head)):
        raise InputError(f"{path}: the table is empty.")
    position = find_header(head, required)
    header, body = head[position], head[position + 1 :]
    width = _named_width(header) if pad else _row_width(header, body)
    names = [cell.strip(INVISIBLE) for cell in _fit(header, width)]

    batches = [_columns_of([], width)]
    number = position + 2
    rest = shortcut(width)
    rows = iter(body) if rest else chain(body, rows)
    while batch := list(islice(rows, max(_BATCH_ROWS, _BATCH_CELLS // width))):
        check_size(path, rows=number + len(batch) - position - 2, cells=(number + len(batch)) * width)
        for offset, row in enumerate(batch):
            if len(row) != width:
                _check_width(path, number + offset, row, names, pad)
                batch[offset] = _fit(row, width)
        batches.append(_columns_of(batch, width))
        number += len(batch)
    if rest:
        number += len(rest[0])
        check_size(path, rows=number - position - 2, cells=number * width)
        batches.append(rest)
    check_header(path, head, position)

    # `pd.concat` would take longer than all the rest, on a wide table.
    columns = [parts[0]._concat_same_type(parts) for parts in zip(*batches, strict=True)]
    return as_frame(names, columns, first_row=position + 2)


def as_frame(names: Sequence[str], columns: Sequence[Any], first_row: int) -> pd.DataFrame:
    frame = pd.DataFrame({i: pd.array(column, dtype="str") for i, column in enumerate(columns)}, copy=False)
    frame.index += first_row
    return frame.set_axis(names, axis="columns")


def cleaned(cells: pd.Series) -> Any:
    """As a pandas array, with the cells stripped of what cannot be seen, and the empty ones missing."""
    stripped = cells.str.strip(INVISIBLE)
    return stripped.mask(stripped == "").array


def _columns_of(rows: Sequence[Row], width: int) -> list[Any]:
    packed = cleaned(pd.Series(np.array(rows, object).T.ravel(), dtype="str"))
    return [packed[column * len(rows) : (column + 1) * len(rows)] for column in range(width)]


def _named_width(header: Row) -> int:
    return max(position + 1 for position, cell in enumerate(header) if cell.strip())


def _row_width(header: Row, body: Sequence[Row]) -> int:
    """The header's width, unless the rows all differ from it by the same trailing separators."""
    filled = [row for row in body if count_filled(row)]
    named = _named_width(header)
    if len({len(row) for row in filled}) == 1 and not any(count_filled(row[named:]) for row in filled):
        return max(len(filled[0]), named)
    return len(header)


def _fit(row: Row, width: int) -> list[str]:
    return [*row[:width], *[""] * (width - len(row))]


def _check_width(path: Path, number: int, row: Row, names: Row, pad: bool) -> None:
    if pad and count_filled(row[len(names) :]):
        raise InputError(f"{path}, row {number}: there is a value to the right of the last named column.")
    if not pad and count_filled(row):
        raise InputError(
            f"{path}, row {number}: expected {len(names)} cells, as in the header, but found {len(row)} "
            f"(the first is {row[0][:40]!r}). Every row needs a cell for each column, and a cell that "
            "holds the separator needs double quotes around it."
        )
