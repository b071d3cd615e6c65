"""Finds numbers, such as -99, that stand for an unknown value."""

import numpy as np
import pandas as pd

from chordae.tables.meanings import names_angles, names_codes

# SPSS's and registries' conventions, and the ends of a device's integers.
_USUAL = np.array(
    [
        *(-1, -7, -8, -9, -77, -88, -96, -97, -98, -99, 99, -99.9, 99.9, -999.9, 999.9),
        *(sign * code for sign in (-1, 1) for code in (777, 888, 997, 998, 7777, 8888, 9997, 9998)),
        *(sign * (10**digits - 1) for sign in (-1, 1) for digits in range(3, 10)),
        *(29999, 32767, -32768, 65535),
    ]
)
_FEWEST_OTHERS = 5  # fewer values do not show what is usual in their column
_SMALLEST_GAP = 5  # -1 beside 0, 1 and 2 is a step of the scale


def suspected_codes(values: pd.Series) -> list[float]:
    """The usual codes that stand apart from the column's other values."""
    usual = _USUAL[np.abs(_USUAL) > 360] if names_angles(str(values.name)) else _USUAL
    suspect = values.isin(usual)
    if not suspect.any() or names_codes(str(values.name)):
        return []
    others = values[~suspect].dropna().to_numpy()
    return [code for code in np.unique(values[suspect]).tolist() if _stands_apart(code, others)]


def _stands_apart(code: float, others: np.ndarray) -> bool:
    never_negative = bool((others >= 0).all())
    if len(others) < _FEWEST_OTHERS:
        return code <= -96 and never_negative
    gap = max(others.min() - code, code - others.max())
    if gap < _SMALLEST_GAP:
        return False
    # Half the code too, or a saturation of 99 would stand apart from those of 92 and 93.
    return (code < 0 and never_negative) or gap > max(np.ptp(others), abs(code) / 2)
