"""Numbers as people write them: with a decimal point or a decimal comma, and grouped or not."""

import re

import numpy as np
import pandas as pd

from chordae.tables.frames import FEW_ROWS, fullmatch
from chordae.tables.number_patterns import EXPONENT, PLAIN

MARKS = ".,"
_FIRST_FEW = 200
_SIGN = "[-+−]?"
_LIKE_THOUSANDS = _SIGN + "[1-9][0-9]{{0,2}}[{}][0-9]{{3}}"
_BEYOND_DOUBT = re.compile(f"nan|(?!{_LIKE_THOUSANDS.format('.')}$){PLAIN}")

# Spaces and apostrophes only ever group digits.
_GROUPERS = " \u00a0\u202f\u2009'’"


def other_mark(mark: str) -> str:
    return MARKS.replace(mark, "")


def fits(text: pd.Series, decimal: str) -> pd.Series:
    """Which cells are numbers if `decimal` is the decimal mark."""
    grouped = f"[1-9][0-9]{{0,2}}(?:[{other_mark(decimal)}{_GROUPERS}][0-9]{{3}})+"
    digits = f"(?:(?:[0-9]+|{grouped})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)"
    return fullmatch(text, _SIGN + digits + EXPONENT)


def is_number(text: pd.Series) -> pd.Series:
    with_point = fits(text, ".")
    return with_point if with_point.sum() == text.count() else with_point | fits(text, ",")


def is_ambiguous(text: pd.Series, mark: str) -> pd.Series:
    """Which cells are like 1,234: a thousand times larger if `mark` groups digits than if it is decimal."""
    return fullmatch(text, _LIKE_THOUSANDS.format(mark))


def shows_decimal(text: pd.Series, mark: str) -> bool:
    """Whether some cell, such as 0,5, is a number only if `mark` is the decimal mark."""
    return _shows(text, mark, decimal=mark)


def shows_grouping(text: pd.Series, mark: str) -> bool:
    """Whether some cell, such as 1,234.5, is a number only if `mark` groups digits."""
    return _shows(text, mark, decimal=other_mark(mark))


def parse_plain(text: pd.Series) -> np.ndarray | None:
    """The cells as floats if they need no judgement. A few are read without the overhead of pandas."""
    if len(text) > FEW_ROWS:
        return _floats(text) if _are_plain(text) and not is_ambiguous(text, ".").any() else None
    cells = list(map(str, text.tolist()))  # an empty one becomes nan
    return np.array(list(map(float, cells))) if all(map(_BEYOND_DOUBT.fullmatch, cells)) else None


def parse(text: pd.Series, decimal_comma: pd.Series) -> np.ndarray:
    """The cells as floats, correctly rounded, which `pandas.to_numeric` does not promise."""
    if decimal_comma.any():
        text = text.mask(decimal_comma, text.str.replace(".", "").str.replace(",", "."))
    if not _are_plain(text):
        text = text.str.replace(f"[,{_GROUPERS}]", "", regex=True).str.replace("−", "-")
    return _floats(text)


def _are_plain(text: pd.Series) -> bool:
    return text.str.fullmatch(PLAIN).sum() == text.count()


def _floats(text: pd.Series) -> np.ndarray:
    return text.astype("Float64").to_numpy(float, copy=True, na_value=np.nan)


def _shows(text: pd.Series, mark: str, decimal: str) -> bool:
    marked = text[text.str.contains(mark, regex=False)]
    # Where any cell shows it, one of the first few usually does.
    parts = (marked.iloc[:_FIRST_FEW], marked.iloc[_FIRST_FEW:])
    return any(not fits(part[fits(part, decimal)], other_mark(decimal)).all() for part in parts)
