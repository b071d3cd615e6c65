"""Finds a table's header among its first rows, and names its columns."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path

from chordae.core.errors import InputError, first_few
from chordae.tables.number_patterns import PLAIN

Row = Sequence[str]

HEAD_ROWS = 100
_COLUMNS_SHOWN = 20


@lru_cache(maxsize=2**12)
def normalise_name(name: str) -> str:
    """The form in which `Patient ID`, `patient-id` and `patient_id` are one name."""
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFC", name).strip().casefold())


def count_filled(row: Row) -> int:
    return sum(1 for cell in row if cell.strip())


def count_required(row: Row, required: Sequence[str]) -> int:
    return len({normalise_name(cell) for cell in row} & {normalise_name(name) for name in required})


def find_header(head: Sequence[Row], required: Sequence[str]) -> int:
    """The position of the first row with the most required names that is too full to be a title."""
    widest = max(map(count_filled, head))
    wanted = set(map(normalise_name, required))
    ranks = []
    for row in head:
        ranks.append((len(wanted.intersection(map(normalise_name, row))), _is_full(row, widest)))
        if ranks[-1] == (len(wanted), True):  # no later row can do better
            break
    return ranks.index(max(ranks))


def check_header(path: Path, head: Sequence[Row], position: int) -> None:
    """Refuse a header whose choice would discard a row of data."""
    header = head[position]
    if all(re.fullmatch(PLAIN, cell.strip()) for cell in header if cell.strip()):
        raise InputError(f"{path}, row {position + 1}: expected the columns' names, but found only numbers.")
    above = head[position - 1] if position else []
    like_data = len(above) == len(header) and count_filled(above) > 1 and not above[0].startswith("#")
    if like_data and _is_full(above, count_filled(header)):
        raise InputError(
            f"{path}, row {position}: this looks like data, but the header is in row {position + 1}. "
            "Move the header to the top or, if this is a title, leave a blank row under it."
        )


def name_columns(path: Path, header: Row, required: Sequence[str], known: Sequence[str]) -> list[str]:
    spellings = {normalise_name(name): name for name in (*known, *required)}
    exact = {*known, *required}
    names = [cell if cell in exact else spellings.get(normalise_name(cell), cell) for cell in header]
    for name, count in Counter(names).items():
        if count > 1:
            written = [repr(cell) for cell, other in zip(header, names, strict=True) if other == name]
            raise InputError(
                f"{path}: the header repeats a column ({', '.join(written)}). Rename or remove one."
            )
    if absent := [name for name in required if name not in names]:
        raise missing_columns(path, absent, names)
    return names


def missing_columns(path: Path, absent: Sequence[str], columns: Sequence[str]) -> InputError:
    by_fold = {normalise_name(column): column for column in columns}
    close = [
        by_fold[match]
        for name in absent
        for match in get_close_matches(normalise_name(name), by_fold, 1, 0.75)
    ]
    shown = first_few((repr(column[:60]) for column in columns), _COLUMNS_SHOWN)
    hint = f" Did you mean {', '.join(map(repr, close))}?" if close else ""
    return InputError(f"{path}: no column {' or '.join(map(repr, absent))}. It has {shown}.{hint}")


def _is_full(row: Row, width: int) -> bool:
    # pandas and R leave the first name empty, over their row names.
    under_row_names = len(row) == width == 2 and bool(row[1].strip())
    return 2 * count_filled(row) > width or under_row_names
