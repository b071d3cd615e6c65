"""Keeps text in a CSV file from being run as a formula by a spreadsheet, reversibly."""

import pandas as pd

from chordae.tables.number_patterns import PLAIN

# Text that already starts with apostrophes gains one more, so that unescaping is exact.
_FORMULA = r"'*\s*[=+@-]"


def escape(text: pd.Series) -> pd.Series:
    risky = text.str.match(_FORMULA) & ~text.str.fullmatch(PLAIN)
    return text.mask(risky, "'" + text) if risky.any() else text


def unescape(text: pd.Series) -> pd.Series:
    if not text.str.startswith("'").any():
        return text
    return text.mask(text.str.match("'" + _FORMULA), text.str[1:].str.strip())
