"""Gives a merged cell's value to the cells that it covers."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from chordae.tables.header import HEAD_ROWS, Row, count_filled, find_header
from chordae.tables.limits import check_size
from chordae.tables.workbook_xml import Layout

Range = tuple[int, int, int, int]  # left, top, right and bottom, from 1


def unmerged(path: Path, rows: Iterator[Row], layout: Layout, required: Sequence[str]) -> Iterator[Row]:
    """Titles, and headings over several columns, are left out. A header of two rows is its lower one."""
    head = list(islice(rows, HEAD_ROWS))
    if not layout.merged or not any(map(count_filled, head)):
        return chain(head, rows)
    number = find_header(head, required) + 1
    # Whichever of its rows was found, a cell that is merged downwards shows how far the header reaches.
    reaches = [
        bottom
        for left, top, _, bottom in layout.merged
        if top <= number < bottom <= len(head) and _at(head[top - 1], left)
    ]
    number = max(reaches, default=number)
    header = list(head[number - 1])
    for left, top, _, bottom in layout.merged:
        if top < number <= bottom:
            _put(header, left, _at(head[top - 1], left))
    headings = {top for _, top, _, _ in layout.merged}
    above = [() if row in headings else cells for row, cells in enumerate(head[: number - 1], 1)]
    named = [column for column, name in enumerate(header, 1) if name.strip()]
    body = enumerate(chain(head[number:], rows), number + 1)
    return chain(above, [header], _filled(path, body, layout, named))


def _filled(
    path: Path, rows: Iterable[tuple[int, Row]], layout: Layout, named: Sequence[int]
) -> Iterator[Row]:
    starting: dict[int, list[Range]] = defaultdict(list)
    for merged in layout.merged:
        starting[merged[1]].append(merged)
    covered: dict[int, tuple[str, int]] = {}  # by column: the value, and its last row
    size = layout.text_bytes
    for number, row in rows:
        for left, _, right, bottom in starting.pop(number, ()):
            if not (value := _at(row, left)):
                continue
            columns = named[bisect_left(named, left) : bisect_right(named, right)]
            size += len(value) * len(columns) * (min(bottom, layout.last_row) - number + 1)
            check_size(path, unpacked_bytes=size)
            covered |= dict.fromkeys(columns, (value, bottom))
        covered = {column: cover for column, cover in covered.items() if cover[1] >= number}
        cells = list(row)
        # A row with nothing of its own only makes the one above it taller.
        if covered and count_filled(row):
            for column, (value, _) in covered.items():
                _put(cells, column, value)
        yield cells


def _at(row: Row, column: int) -> str:
    return row[column - 1] if column <= len(row) else ""


def _put(row: list[str], column: int, value: str) -> None:
    row += [""] * (column - len(row))
    row[column - 1] = value
