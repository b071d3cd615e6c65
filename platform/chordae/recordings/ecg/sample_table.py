"""An ECG saved as a table, with a column for each lead. Its rate and unit are never guessed."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from chordae.core.errors import InputError
from chordae.recordings.ecg.leads import MAX_FILE_BYTES, RATES, Channel, Ecg, assemble
from chordae.recordings.ecg.table_layout import (
    SECONDS_IN,
    SEPARATOR,
    SETTINGS_FILE,
    Heading,
    bare,
    scale_of,
    settings_of,
    title_and_header,
)
from chordae.recordings.file_format import start_of
from chordae.recordings.recording import UnreadableRecordingError
from chordae.tables.numbers import is_number
from chordae.tables.reading import read_table
from chordae.tables.table import CellError, Table

_CLOCK = r"'?(?:(\d+):)?(\d+):(\d+(?:[.,]\d+)?)'?"  # 0:00.004, as rdsamp writes, or 09:30:00.004
_EXAMPLES = {"sampling rate": '"rate": 500', "unit of voltage": '"unit": "mV"'}


@dataclass(frozen=True)
class _Columns:
    headings: dict[str, Heading]
    leads: dict[str, np.ndarray]
    rate: float | None  # where a column of times settles it
    has_empty_rows: bool = False


def read_sample_table(path: Path) -> Ecg:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise UnreadableRecordingError("too long for a resting ECG")
    title, header = title_and_header(start_of(path))
    settings = settings_of(path, "\n".join(title))
    try:
        columns = _plain_columns(path, len(title), header) or _any_columns(path, header)
    except InputError as error:
        raise UnreadableRecordingError(_cause(error, path)) from error
    headings, leads, rate = columns.headings, columns.leads, columns.rate or settings.rate
    scales = {
        column: scale_of(headings[column].unit or "") or scale_of(settings.unit or "") for column in leads
    }
    if unstated := [
        what for what, known in zip(_EXAMPLES, (rate, all(scales.values())), strict=True) if not known
    ]:
        example = ", ".join(_EXAMPLES[what] for what in unstated)
        raise UnreadableRecordingError(
            f"a table that states no {' or '.join(unstated)}. Write what is true of it in a file "
            f"{SETTINGS_FILE} beside it, as in {{{example}}}"
        )
    # Empty rows are dropped. Only times could show whether they were samples, unless every row has one.
    if columns.has_empty_rows and not columns.rate:
        raise UnreadableRecordingError(
            "empty rows among the samples. Remove them, or write NaN in their cells"
        )
    channels = [Channel(headings[column].name, leads[column] * scales[column], "mV") for column in leads]
    return assemble(channels, rate or 0, {})


def _plain_columns(path: Path, title_lines: int, header: list[str]) -> _Columns | None:
    """What `_any_columns` gives, many times sooner, if every cell under the header is a number. Else None."""
    names = header if header[-1] else header[:-1]  # some programs end every line with a separator
    headings = {name: Heading.of(name) for name in names}
    try:
        first, *rows = path.read_text("utf-8-sig").rstrip().splitlines()[title_lines:]
        [separator] = set(re.findall(SEPARATOR, first))
        rows = [row.rstrip(f" {separator}") for row in _with_decimal_points(rows, separator)]
        if len(rows) < 2 or not all(rows) or not all(names[1:]):
            return None
        values = np.loadtxt(rows, delimiter=separator, comments=None, quotechar='"', ndmin=2)
        columns = dict(zip(headings, np.asarray_chkfinite(values).T, strict=True))
    except ValueError:
        return None
    times = (
        (columns[name] * factor, heading)
        for name, heading in headings.items()
        if heading.is_time and (factor := SECONDS_IN.get(heading.unit or "s"))
    )
    return _Columns(headings, {name: columns[name] for name in headings if headings[name].lead}, _rate(times))


def _with_decimal_points(rows: list[str], separator: str) -> list[str]:
    """Unless commas separate, 1.234 may be a thousand and more. Only a number such as 0.5 rules that out."""
    text = "\n".join(rows)
    if separator == "," or not (marks := [mark for mark in ".," if mark in text]):
        return rows
    if len(marks) > 1 or not re.search(r"(?<!\d)0[.,]", text):
        raise ValueError("no plain decimal mark")
    return text.replace(",", ".").split("\n")


def _any_columns(path: Path, header: list[str]) -> _Columns:
    lead_columns = [name for name in header if Heading.of(name).lead]
    table, headings = _with_row_of_units(read_table(path, lead_columns))
    leads = _numbers(table, [column for column in headings if headings[column].lead])
    times = (
        (_seconds(table, column, heading), heading)
        for column, heading in headings.items()
        if heading.is_time and len(table.frame) > 1
    )
    return _Columns(headings, leads, _rate(times), len(set(np.diff(table.frame.index))) > 1)


def _with_row_of_units(table: Table) -> tuple[Table, dict[str, Heading]]:
    """The table without a second row of the header, and each column's name and unit."""
    headings = {column: Heading.of(column) for column in table.columns}
    units = {column: bare(cell).strip("()[]") for column, cell in table.frame.iloc[0].dropna().items()}
    names_one = any(unit in SECONDS_IN or scale_of(unit) for unit in units.values())
    if not names_one or any(headings[column].lead and units[column][-1:].isdigit() for column in units):
        return table, headings
    headings |= {
        column: replace(headings[column], unit=headings[column].unit or units[column]) for column in units
    }
    return replace(table, frame=table.frame.iloc[1:]), headings


def _numbers(table: Table, columns: list[str]) -> dict[str, np.ndarray]:
    """Parsed as one column, which is quicker, and lets every lead show whether 1,234 has a decimal comma."""
    cells = pd.concat([table.text(column) for column in columns], ignore_index=True)
    try:
        values = replace(table, frame=cells.to_frame("leads")).numbers("leads").to_numpy()
    except CellError as error:
        column, row = divmod(error.rows[0], len(table.frame))
        raise CellError(str(error), columns[column], [table.frame.index[row]], error.cause) from error
    return dict(zip(columns, values.reshape(len(columns), -1), strict=True))


def _rate(times: Iterable[tuple[np.ndarray | None, Heading]]) -> float | None:
    """By the first column of seconds that settles it."""
    return next(filter(None, (_rate_of_times(*column) for column in times)), None)


def _rate_of_times(seconds: np.ndarray | None, heading: Heading) -> float | None:
    if seconds is None or np.mean(np.diff(seconds) == 0) > 0.25:  # too coarse to tell samples apart
        return None
    elapsed, steps = seconds - seconds[0], len(seconds) - 1
    step = float(elapsed[-1]) / steps
    # Steps of 0.02 or less can only be seconds. Longer ones could be milliseconds, or a count of samples.
    if heading.unit not in SECONDS_IN and step * RATES[0] > 1:
        return None
    rounding = np.abs(elapsed - step * np.arange(len(elapsed))).max()
    # A lost row makes a step nearly twice as long, even among rounded times.
    if not (step > 1e-9 and rounding < step and np.abs(np.diff(elapsed) - step).max() < 0.75 * step):
        raise UnreadableRecordingError("times that do not rise in even steps")
    whole = max(round(1 / step), 1)
    return float(whole) if abs(steps / whole - elapsed[-1]) <= 2 * rounding else round(1 / step, 6)


def _seconds(table: Table, column: str, heading: Heading) -> np.ndarray | None:
    text = table.text(column)
    if text.str.fullmatch(_CLOCK).all():
        return text.str.replace(",", ".").str.extract(_CLOCK).astype(float).fillna(0).to_numpy() @ [
            3600,
            60,
            1,
        ]
    factor = SECONDS_IN.get(heading.unit or "s")
    if not factor or is_number(text).mean() < 0.5:  # as with dates
        return None
    table.refuse(table.stated(column).isna(), column, "empty")
    return table.numbers(column).to_numpy() * factor


def _cause(error: InputError, path: Path) -> str:
    """Without the file's name or any cell, since causes are counted in the report."""
    if isinstance(error, CellError):
        return f"a table whose column {error.column}, in row {error.rows[0]}, is {error.cause}"
    place, _, cause = str(error).removeprefix(str(path)).partition(": ")
    return f"a malformed table{place}: " + re.split(r" \(the first is|\. It has", cause)[0].rstrip(".")
