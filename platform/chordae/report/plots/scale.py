"""The range of an axis, and the round numbers along it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from chordae.report import formatting as text
from chordae.report.plots.parts import Axis

_MARGIN = 0.05  # of the marks' range, on each side
_ROUND = (10, 5, 2.5, 2, 1, 0.5, 0.25)


@dataclass(frozen=True)
class Scale:
    start: float
    end: float
    ticks: dict[float, str]

    @classmethod
    def of(cls, axis: Axis, values: Iterable[np.ndarray]) -> "Scale":
        start, end = _apart(*axis.limits) if axis.limits else limits_around(values)
        if axis.names:
            return cls(start, end, dict(enumerate(axis.names)))
        ticks = _ticks(min(start, end), max(start, end), axis.intervals)
        error = 1e-3 * (ticks[1] - ticks[0])
        digits = next((d for d in range(15) if np.abs(ticks.round(d) - ticks).max() < error), 15)
        return cls(start, end, {tick: text.number(tick, digits) for tick in ticks.tolist()})

    def share(self, values: np.ndarray | float) -> np.ndarray:
        """From 0 at the start to 1 at the end, which is also where infinite values go."""
        shares = (np.asarray(values) - self.start) / (self.end - self.start)
        return np.nan_to_num(shares, nan=np.nan, neginf=0, posinf=1)


def limits_around(values: Iterable[np.ndarray]) -> tuple[float, float]:
    low, high = _range(np.concatenate([[], *map(np.ravel, values)]))
    return low - _MARGIN * (high - low), high + _MARGIN * (high - low)


def round_grid(values: np.ndarray, intervals: int) -> np.ndarray:
    """Evenly spaced round numbers that reach beyond the finite values on both sides, or to their ends."""
    low, high = _range(values)
    step = _steps(high - low, intervals)[0]
    return _multiples(step, math.floor(low / step), math.ceil(high / step))


def _range(values: np.ndarray) -> tuple[float, float]:
    known = values[np.isfinite(values)]
    return _apart(float(known.min()), float(known.max())) if len(known) else (0, 1)


def _apart(start: float, end: float) -> tuple[float, float]:
    """Ends that differ only by rounding are moved apart."""
    if not math.isclose(start, end, rel_tol=1e-9, abs_tol=1e-12):
        return start, end
    reach = _MARGIN * (abs(start) if abs(start) > 1e-9 else 1)
    return start - reach, end + reach


def _ticks(low: float, high: float, intervals: int) -> np.ndarray:
    """At least two, since one gives no scale."""
    for step in _steps(high - low, intervals):
        ticks = _multiples(step, math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9))
        if len(ticks) > 1:
            break
    return ticks


def _steps(span: float, intervals: int) -> list[float]:
    """The smallest round step that needs no more intervals than these, and then smaller ones."""
    power = 10.0 ** math.floor(math.log10(span / intervals))
    wide_enough = sum(each * power * intervals >= span * (1 - 1e-9) for each in _ROUND)
    return [each * power for each in _ROUND[wide_enough - 1 :]]


def _multiples(step: float, first: int, last: int) -> np.ndarray:
    return (np.arange(first, last + 1) * step).round(2 - math.floor(math.log10(step)))
