"""Finds numbers, such as -99, that stand for an unknown value."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from chordae.tables.column_names import names_angles, names_codes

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


def suspected_codes(values: pd.Series, quantiles: Sequence[float] | None = None) -> list[float]:
    """The usual codes that stand apart from these quantiles, or else from the column's other values."""
    usual = _USUAL[np.abs(_USUAL) > 360] if names_angles(str(values.name)) else _USUAL
    suspect = values.isin(usual)
    if not suspect.any() or names_codes(str(values.name)):
        return []
    codes, others = np.unique(values[suspect]).tolist(), values[~suspect].dropna().to_numpy()
    if quantiles is not None:
        return [code for code in codes if _beyond_the_tails(code, quantiles)]
    return [code for code in codes if _stands_apart(code, others)]


def _stands_apart(code: float, others: np.ndarray) -> bool:
    if len(others) < _FEWEST_OTHERS:
        return code <= -96 and bool((others >= 0).all())
    return _far_from(code, others.min(), others.max(), np.ptp(others))


def _beyond_the_tails(code: float, quantiles: Sequence[float]) -> bool:
    """Quantiles leave the tails out, so room is made for those."""
    if not quantiles:
        return _stands_apart(code, np.empty(0))
    low, high, few = min(quantiles), max(quantiles), len(quantiles) < _FEWEST_OTHERS
    spread = max(high - low, abs(high)) if few else high - low
    # A skewed measurement such as CRP reaches 99, though nearly all of it lies under 15.
    long_tail = 0 < code < 100 and (few or low < high / 3)
    return _far_from(code, low, high, spread * (10 if long_tail else 3))


def _far_from(code: float, low: float, high: float, reach: float) -> bool:
    gap = max(low - code, code - high)
    if gap < _SMALLEST_GAP:
        return False
    # Half the code too, or a saturation of 99 would stand apart from those of 92 and 93.
    return code < 0 <= low or gap > max(reach, abs(code) / 2)
