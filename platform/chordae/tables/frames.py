"""Operations on DataFrames whose usual form costs up to a millisecond, however few the rows.

A server scores one row at a time, and would spend most of a request on them.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
import pandas as pd

FEW_ROWS = 200  # up to which a loop is faster than a call to Arrow
Value = TypeVar("Value")


def cells(column: pd.Series) -> list[Any]:
    """Python's own values, with None for a missing one."""
    return [
        None if missing else cell for cell, missing in zip(column.tolist(), column.array.isna(), strict=True)
    ]


def records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """`to_dict("records")`, with None for a missing value."""
    names, rows = frame.columns.tolist(), frame.to_numpy(object, copy=True)
    rows[pd.isna(rows)] = None
    return [dict(zip(names, map(_native, row), strict=True)) for row in rows.tolist()]


def matrix(frame: pd.DataFrame, names: Sequence[str]) -> np.ndarray:
    """`frame[names]` as floats, with NaN for a missing value."""
    found = np.empty((len(frame), len(names)), order="F")
    for position, name in enumerate(names):
        found[:, position] = frame[name].to_numpy(float)
    return found


def grouped(keys: pd.Series, values: Iterable[Value]) -> dict[str, list[Value]]:
    """The values of each key, in the order in which the keys first appear."""
    groups = defaultdict(list)
    for key, value in zip(keys.tolist(), values, strict=True):
        groups[key].append(value)
    return dict(groups)


def fullmatch(text: pd.Series, pattern: str) -> pd.Series:
    """`text.str.fullmatch`, for which Arrow would compile the pattern each time."""
    if len(text) > FEW_ROWS:
        return text.str.fullmatch(pattern)
    match = re.compile(pattern).fullmatch
    found = [isinstance(cell, str) and bool(match(cell)) for cell in text.tolist()]
    return pd.Series(np.array(found, bool), text.index, name=text.name)


def frame_of(columns: Mapping[str, Any], index: pd.Index) -> pd.DataFrame:
    """`DataFrame(columns, index)`, which would keep each Series in a block of its own, and slow all else."""

    def aligned(column: Any) -> Any:
        is_aligned = isinstance(column, pd.Series) and column.dtype != object and column.index.equals(index)
        return column.array if is_aligned else column

    return pd.DataFrame({name: aligned(column) for name, column in columns.items()}, index)


def with_columns(frame: pd.DataFrame, columns: Mapping[str, Any]) -> pd.DataFrame:
    """`assign`, for many columns at once."""
    if not columns:
        return frame
    joined = pd.concat([frame, frame_of(columns, frame.index)], axis=1)
    latest = {name: position for position, name in enumerate(joined.columns.tolist())}
    return joined if len(latest) == joined.shape[1] else joined.iloc[:, list(latest.values())]


def _native(cell: Any) -> Any:
    return cell.item() if isinstance(cell, np.generic) else cell
