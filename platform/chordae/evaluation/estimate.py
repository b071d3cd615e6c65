"""A figure with its 95% interval, and the name of the method that gave the interval."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

TAIL = 0.025

# With fewer patients than this in a class, percentile and Wald intervals cover well under 95%.
FEW_PATIENTS = 30
# So they do when a figure is so near 0 or 1 that it rests on fewer patients' worth of errors than this.
FEW_ERRORS = 3

PERCENTILE = "percentile bootstrap"
ONE_CLASS = "one class only"
TOO_FEW = "too few patients for an interval"


@dataclass(frozen=True)
class Estimate:
    value: float = np.nan
    lower: float = np.nan
    upper: float = np.nan
    method: str = ""
    note: str = ""  # why the value or its interval is withheld
    discarded: int = 0  # resamples in which the figure was undefined
    rows: int | None = None  # that it rests on, where those are not all of its group's

    def mapped(self, increasing: Callable[[float], float]) -> "Estimate":
        value, lower, upper = map(increasing, (self.value, self.lower, self.upper))
        return replace(self, value=value, lower=lower, upper=upper)

    def widened(self, inflation: float, limits: tuple[float, float]) -> "Estimate":
        if inflation == 1:
            return self
        lower, upper = stretched(np.array([self.lower, self.upper]), self.value, inflation, limits).tolist()
        return replace(self, lower=lower, upper=upper)


def stretched(
    values: np.ndarray, centre: np.ndarray | float, inflation: float, limits: tuple[float, float]
) -> np.ndarray:
    """As if their variance about `centre` were `inflation` times as large.

    Between two limits they stretch on the arcsine scale, on which a share's variance is constant.
    """
    (low, high), factor = limits, np.sqrt(inflation)
    if np.isinf(span := high - low):
        return np.clip(centre + factor * (values - centre), low, high)
    angles, middle = (np.arcsin(np.sqrt(np.clip((each - low) / span, 0, 1))) for each in (values, centre))
    return low + span * np.sin(np.clip(middle + factor * (angles - middle), 0, np.pi / 2)) ** 2


def percentile(value: float, resampled: np.ndarray) -> Estimate:
    """The percentile interval, withheld if it would have no width."""
    kept = resampled[np.isfinite(resampled)]
    discarded = len(resampled) - len(kept)
    if len(kept):
        # As `np.quantile` has them, in a third of its time.
        places = np.arange(len(kept))
        lower, upper = np.interp([TAIL * places[-1], (1 - TAIL) * places[-1]], places, np.sort(kept))
        if upper - lower > 1e-12:
            return Estimate(float(value), float(lower), float(upper), PERCENTILE, discarded=discarded)
    return Estimate(float(value), note="the resamples do not vary", discarded=discarded)


def effective_patients(patient: np.ndarray) -> float:
    """Kish's effective number: a patient's rows are taken to tell no more than one of them does."""
    if not len(patient):
        return 0.0
    rows = np.bincount(patient)
    return len(patient) ** 2 / int(rows @ rows)


def minority_class_patients(y: np.ndarray, patient: np.ndarray) -> float:
    return min(effective_patients(patient[y]), effective_patients(patient[~y]))


def enough_patients(patients: float, proportion: float = 0.5) -> bool:
    """Whether a large-sample interval holds its level for a figure between 0 and 1."""
    return patients >= FEW_PATIENTS and patients * min(proportion, 1 - proportion) >= FEW_ERRORS
