"""How a metric is declared: its name, its direction, its formula and its interval."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from chordae.evaluation.estimate import TOO_FEW, Estimate, percentile

HIGHER, LOWER, NEITHER = 1, -1, 0  # which way is better
PERFORMANCE = "Performance"
# Times the variance of a cross-validated figure (see cross_validation.py): in general; of a ranking, which is
# all the model's doing; and of the size of an error, which is mostly the label's.
SHARED_TRAINING, SHARED_IN_RANKING, SHARED_IN_ERROR = 1.6, 1.8, 1.4
SHARE, CORRELATION, POSITIVE, UNLIMITED = (0.0, 1.0), (-1.0, 1.0), (0.0, np.inf), (-np.inf, np.inf)


def bootstrap_interval(sample: Any, value: float, resampled: np.ndarray) -> Estimate:
    """With few patients a percentile interval is too narrow, so there is none."""
    return percentile(value, resampled) if sample.has_enough_patients else Estimate(value, note=TOO_FEW)


@dataclass(frozen=True)
class Metric:
    """One that a task lists in its `Metrics.metrics` is in metrics.csv, the report and MLflow."""

    name: str
    title: str
    direction: int
    # From a `Sample` and its `BootstrapWeights` to one value a resample. If None, `interval` gives it.
    formula: Callable[[Any, Any], np.ndarray] | None
    # From the sample, the observed value and the resampled ones. None leaves the metric out for this sample.
    interval: Callable[[Any, float, np.ndarray], Estimate | None] = bootstrap_interval
    _: KW_ONLY
    key: bool = False  # also shown and tracked for subgroups. The first leads the verdict
    compared: bool | None = None  # tested between two models, which takes a formula. None: if it is `key`
    section: str = PERFORMANCE  # of the report
    in_report: bool = True
    macro: bool = False  # its mean over the labels is tracked too
    ideal: float | None = None  # the best value, of a metric that is better neither way
    limits: tuple[float, float] = UNLIMITED  # which an interval keeps to, once cross-validation widens it
    inflation: float = SHARED_TRAINING  # 1 for a figure that shared training does not disturb
    within_folds: bool = False  # it ranks or correlates, so the folds' own scales must first be removed
    digits: int = 3
    signed: bool = False
