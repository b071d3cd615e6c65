"""How far an export's results lie from the registered model's."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from chordae.core.errors import InputError

TOLERANCE = 1e-4


def largest_difference(found: ArrayLike, expected: ArrayLike, *, relative: bool = True) -> float:
    """Above 1 it is relative, since single precision keeps seven digits whatever a number's unit."""
    found, expected = np.asarray(found, float), np.asarray(expected, float)
    if found.shape != expected.shape:
        return np.inf
    differ = (found != expected) & ~(np.isnan(found) & np.isnan(expected))
    scale = np.maximum(np.abs(expected[differ]), 1) if relative else 1
    with np.errstate(invalid="ignore"):
        differences = np.abs(found[differ] - expected[differ]) / scale
    return float(np.where(np.isnan(differences), np.inf, differences).max(initial=0))


def compare_tables(found: pd.DataFrame, expected: pd.DataFrame, tolerances: Mapping[str, float]) -> float:
    """The largest absolute difference in any number. Text must be equal."""
    if list(found) != list(expected) or len(found) != len(expected):
        raise _failure("its table has other rows or columns")
    largest = 0.0
    for name, column in expected.items():
        if not all(pd.api.types.is_numeric_dtype(each) for each in (column, found[name])):
            pairs = zip(found[name].astype("str").fillna(""), column.astype("str").fillna(""), strict=True)
            for one, other in (pair for pair in pairs if pair[0] != pair[1]):
                raise _failure(f"{name} is {one!r} in place of {other!r}")
            continue
        own = next((each for pattern, each in tolerances.items() if re.fullmatch(pattern, str(name))), None)
        difference = largest_difference(found[name], column, relative=own is None)
        if difference > (limit := TOLERANCE if own is None else own):
            raise _failure(f"{name} differs by {difference:.2g}, above the limit of {limit:g}")
        largest = max(largest, largest_difference(found[name], column, relative=False))
    return largest


def _failure(cause: str) -> InputError:
    return InputError(f"the export does not agree with the registered model: {cause}. Nothing was written.")
