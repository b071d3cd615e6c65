"""Turns a table that chordae wrote into a DataFrame, with numbers as numbers and nothing lost."""

import io

import pandas as pd

from chordae.tables.formulas import unescape
from chordae.tables.number_patterns import PLAIN

# Text, however much their values look like numbers.
_NAMES = {"patient_id", "exam_id", "split", "label", "subgroup", "level", "variant", "variant_a", "variant_b"}


def parse_table(data: bytes) -> pd.DataFrame:
    cells = pd.read_csv(io.BytesIO(data), dtype="str", keep_default_na=False, na_values=[""])
    return pd.DataFrame({name: _typed(unescape(text)) for name, text in cells.items()})


def with_numbers(table: pd.DataFrame) -> pd.DataFrame:
    """For columns that were copied from a manifest, as text."""
    text = (cells for _, cells in table.items() if cells.dtype == "str" and cells.notna().any())
    return table.assign(**{str(cells.name): _typed(cells) for cells in text})


def _typed(text: pd.Series) -> pd.Series:
    """Numbers only where nothing is lost: 007, a long identifier, and 1.1 beside 1.10 stay text."""
    values = text.dropna()
    if text.name in _NAMES or values.str.fullmatch(r"[-+]?(0\d.*|\d{16,})").any():
        return text
    if len(values) == len(text) > 0 and values.isin(["True", "False"]).all():
        return text == "True"
    if not values.str.fullmatch(f"{PLAIN}|-?inf").all():
        return text
    numbers = text.astype("int64" if text.str.fullmatch(r"-?\d+").all() else "float64")
    return numbers if numbers.nunique() == values.replace("-0.0", "0.0").nunique() else text
