"""A table of text, whose columns become numbers, labels or dates only when asked."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from chordae.core.errors import InputError, first_few
from chordae.tables import numbers
from chordae.tables.coding import codes_for
from chordae.tables.column_names import demographic, meaning_of
from chordae.tables.dates import parse_date
from chordae.tables.header import missing_columns, normalise_name
from chordae.tables.number_patterns import PLAIN

# These mean "missing" among numbers, labels and dates, but never in text: NA can be a patient's initials.
MISSING_MARKERS = ("na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", ".")
_TRUTH = {
    **dict.fromkeys(("1", "yes", "y", "true", "t", "positive", "pos", "present"), 1.0),
    **dict.fromkeys(("0", "no", "n", "false", "f", "negative", "neg", "absent"), 0.0),
}
_ROWS_OF_EVIDENCE = 1000


class CellError(InputError):
    """Bad values in one column. A caller that can do without those rows may go on with the others."""

    def __init__(self, message: str, column: str = "", rows: Sequence[int] = (), cause: str = "") -> None:
        super().__init__(message)
        self.column, self.rows, self.cause = column, rows, cause


@dataclass(frozen=True, eq=False)
class Table:
    """`frame` holds stripped text, NA where empty, indexed by the row number that the user sees."""

    path: Path
    frame: pd.DataFrame
    separator: str | None = None
    hidden: Collection[str] = ()  # a worksheet's columns, which stop only a command that would use them

    @property
    def columns(self) -> list[str]:
        return self.frame.columns.tolist()

    def find(self, name: str) -> str | None:
        """The column called `name`, in any letter case and with spaces or hyphens for underscores.

        Age and sex are found under any of their usual spellings.
        """
        if name in self.frame.columns:
            return name
        matches = [column for column in self.columns if normalise_name(column) == normalise_name(name)]
        if not matches and (meaning := meaning_of(name)):
            spelt = {column: demographic(column) for column in self.columns if meaning_of(column) == meaning}
            closest = min(filter(None, spelt.values()), default=None)
            matches = [column for column in spelt if spelt[column] == closest]
        if len(matches) > 1:
            raise InputError(
                f"{self.path}: {name!r} could be the column {' or '.join(map(repr, matches))}. "
                f"Call the one that you mean {name!r}."
            )
        return matches[0] if matches else None

    def text(self, column: str) -> pd.Series:
        found = self.find(column)
        if found is None:
            raise missing_columns(self.path, [column], self.columns)
        if found in self.hidden and self.frame[found].count():
            raise InputError(
                f"{self.path}: the column {found!r} is hidden. Unhide it to use it, or else delete it."
            )
        return cells if (cells := self.frame[found]).dtype.name == "str" else cells.astype("str")

    def with_columns(self, *names: str) -> "Table":
        """With an empty column for each of these that it lacks."""
        empty = pd.Series(None, self.frame.index, dtype="str")
        return replace(
            self, frame=self.frame.assign(**{name: empty for name in names if not self.find(name)})
        )

    def stated(self, column: str, codes: Sequence[str] = ()) -> pd.Series:
        """The text of a column of values, NA where it says "missing"."""
        return _without_markers(self.text(column), codes)

    def is_numeric(self, column: str) -> bool:
        """Whether the column has values, and all of them are written as numbers."""
        return _all_numbers(self.stated(column))

    def numbers(self, column: str, missing_codes: Sequence[float | str] = ()) -> pd.Series:
        """Floats, NaN where missing. A code such as -99 matches by value, and "unknown" by text."""
        text = self.text(column)
        codes = codes_for(missing_codes, column, str(text.name))
        if (values := numbers.parse_plain(text)) is None:
            values = self._parsed(column, _without_markers(text, codes))
        self.refuse(np.isinf(values), column, "too large a number")
        coded = np.isin(values, [float(code) for code in codes if re.fullmatch(PLAIN, code)])
        return pd.Series(np.where(coded, np.nan, values), text.index, name=text.name)

    def _parsed(self, column: str, text: pd.Series) -> np.ndarray:
        with_point = numbers.fits(text, ".")
        decimal_comma = text.notna() & ~with_point
        if decimal_comma.any():
            self.refuse(decimal_comma & ~numbers.is_number(text), column, "not a number")
        for mark in numbers.MARKS:
            ambiguous = numbers.is_ambiguous(text, mark)
            if ambiguous.any():
                decimal_comma |= ambiguous & (self._decimal_mark(column, text, mark) == ",")
        return numbers.parse(text, decimal_comma)

    def binary(self, column: str) -> pd.Series:
        """1.0, 0.0 or NaN, from 0/1, yes/no, true/false, positive/negative or present/absent."""
        text = self.stated(column)
        values = by_spelling(text, binary_value, float)
        cause = "not a binary value (0/1, yes/no, true/false or positive/negative; empty if unknown)"
        self.refuse(text.notna() & values.isna(), column, cause)
        return values

    def dates(self, column: str) -> pd.Series:
        """Timestamps with no time zone, NaT where missing. Times with an offset are converted to UTC."""
        return self.moments(column)["time"].rename(self.find(column))

    def moments(self, column: str) -> pd.DataFrame:
        """`time`, as `dates` gives it, and `zone`: the offset from UTC that was written, or NaT."""
        text = self.stated(column)
        codes, spellings = pd.factorize(text)

        def by_row(values: ArrayLike) -> np.ndarray:
            return np.asarray(values, dtype=bool)[codes] & (codes >= 0) if len(spellings) else codes >= 0

        readings = [
            [parse_date(cell, day_first) for cell in spellings.tolist()] for day_first in (True, False)
        ]
        day_fails, month_fails = (by_row([moment is None for moment in reading]) for reading in readings)
        self.refuse(day_fails & month_fails, column, "not a date with a four-digit year, such as 2024-03-31")
        if day_fails.any() and month_fails.any():
            cause = "some dates put the day first and others the month; write them as YYYY-MM-DD"
            self.refuse(min(day_fails, month_fails, key=np.sum), column, cause)
        if not day_fails.any() and not month_fails.any():
            cause = "the order of day and month is ambiguous; write dates as YYYY-MM-DD"
            self.refuse(by_row([a != b for a, b in zip(*readings, strict=True)]), column, cause)
        moments = readings[1] if day_fails.any() else readings[0]
        zoned = by_row([moment is not None and moment.tzinfo is not None for moment in moments])
        if zoned.any():
            self.refuse(text.notna() & ~zoned, column, "no time zone, although other rows have one")
        stamps = pd.to_datetime([*moments, None], utc=True).tz_localize(None).as_unit("us")
        zones = pd.to_timedelta([moment and moment.utcoffset() for moment in (*moments, None)])
        return pd.DataFrame({"time": stamps[codes], "zone": zones.as_unit("us")[codes]}, text.index)

    def refuse(self, mask: ArrayLike, column: str, cause: str) -> None:
        """If `mask` marks any row, raise an InputError that names the first few, with their values."""
        text = self.text(column)
        if isinstance(mask, pd.Series) and not mask.index.equals(text.index):
            mask = mask.reindex(text.index, fill_value=False)
        marked = np.asarray(mask, dtype=bool)
        if not marked.any():
            return
        # An adapter's table may repeat one row of its file, once for each recording.
        cells = dict.fromkeys(text[marked].fillna("").items())
        rows = first_few(f"row {row} ({repr(cell[:120]) if cell else 'empty'})" for row, cell in cells)
        message = f"{self.path}, column {text.name!r}, {rows}: {cause.rstrip('.')}."
        raise CellError(message, str(text.name), text.index[marked].tolist(), cause.rstrip("."))

    def _decimal_mark(self, column: str, text: pd.Series, mark: str) -> str:
        """The decimal mark of this column's cells like 1,234, where the table itself settles it."""
        other = numbers.other_mark(mark)
        decimal, grouping = numbers.shows_decimal(text, mark), numbers.shows_grouping(text, mark)
        if decimal != grouping:
            return mark if decimal else other
        if not decimal and not numbers.shows_decimal(text, other):
            # Points are the default, except after semicolons, which are the sign of decimal commas.
            default = {"."} if self.separator != ";" else set()
            if (self._decimal_marks_in_use() or default) == {mark}:
                return mark
        cause = f"ambiguous, since {mark!r} could mark decimals or thousands; write 1234, or 1{mark}2340"
        self.refuse(numbers.is_ambiguous(text, mark), column, cause)
        return mark

    def _decimal_marks_in_use(self) -> set[str]:
        head = self.frame.head(_ROWS_OF_EVIDENCE).astype("str")
        numeric = [text for _, cells in head.items() if _all_numbers(text := _without_markers(cells))]
        return {mark for mark in numbers.MARKS for text in numeric if numbers.shows_decimal(text, mark)}


def by_spelling(text: pd.Series, meaning: Callable[[str], object], dtype: type | str = "str") -> pd.Series:
    """As `text.map`, which would first make a Python string of every cell. Missing cells stay so."""
    codes, spellings = pd.factorize(text)
    meanings = pd.array(list(map(meaning, spellings)), dtype)
    return pd.Series(meanings.take(codes, allow_fill=True), text.index, name=text.name)


def binary_value(cell: str) -> float | None:
    return _TRUTH.get(re.sub(r"^([01])([.,]0+)?(e\+?0+)?$", r"\1", cell.lower()))


def _without_markers(text: pd.Series, codes: Sequence[str] = ()) -> pd.Series:
    marked = text.str.lower().isin([*MISSING_MARKERS, *codes])
    return text.mask(marked) if marked.any() else text


def _all_numbers(text: pd.Series) -> bool:
    return bool(0 < text.count() == numbers.is_number(text).sum())
