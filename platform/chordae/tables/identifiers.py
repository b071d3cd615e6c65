"""Finds identifiers that were rounded as if they were numbers, which makes one patient of several."""

import pandas as pd

from chordae.tables.frames import fullmatch
from chordae.tables.table import Table

KEYS = ("patient_id", "exam_id")
ROUNDED = (
    "this identifier was rounded like a number, and its last digits are lost. Take the column from its "
    "source again, and keep it as text"
)

_SCIENTIFIC = r"\d(?:[.,]\d+)?[eE]\+\d+"
_ROUND = r"\d(?:\.\d)?e\+0\d"  # R writes 100000 as 1e+05, and loses nothing
# Saved again in full, with zeros after the 6 digits that Excel showed, or the 15 that it kept.
_SHOWN, _KEPT = r"[1-9]\d{5}0{6,}", r"[1-9]\d{14}0{3,}"


def is_rounded(text: pd.Series) -> pd.Series:
    if not (suspects := fullmatch(text, f"{_SCIENTIFIC}|{_SHOWN}|{_KEPT}")).any():
        return suspects
    rounded = text.str.fullmatch(_SCIENTIFIC) & ~text.str.fullmatch(_ROUND)
    long = text.str.fullmatch(r"\d{12,}")
    # One sound identifier in a thousand ends in three zeros.
    padded = text.str.fullmatch(f"{_SHOWN}|{_KEPT}" if text[long].nunique() > 1 else _SHOWN)
    return rounded | padded if padded.equals(long) else rounded


def refuse_rounded(table: Table, column: str) -> None:
    table.refuse(is_rounded(table.text(column)), column, ROUNDED)
