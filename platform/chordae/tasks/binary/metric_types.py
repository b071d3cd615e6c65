"""The types of a binary label's metrics, by what they need, and the statistics that their formulas get."""

from dataclasses import dataclass
from typing import NoReturn

import numpy as np

from chordae.evaluation.metric import SHARE, SHARED_IN_RANKING, Metric
from chordae.evaluation.resampling import BootstrapWeights

DISCRIMINATION, AT_THRESHOLD, CALIBRATION = "Discrimination", "At the threshold", "Calibration"


@dataclass(frozen=True, kw_only=True)
class RankingMetric(Metric):
    """Of the order of the scores. It needs both classes, and its formula gets `RankingStatistics`."""

    section: str = DISCRIMINATION
    limits: tuple[float, float] = SHARE
    inflation: float = SHARED_IN_RANKING
    within_folds: bool = True


@dataclass(frozen=True, kw_only=True)
class CallMetric(Metric):
    """Of the calls. It is left out where no threshold was fixed, and its formula gets `CallStatistics`."""

    section: str = AT_THRESHOLD
    limits: tuple[float, float] = SHARE


@dataclass(frozen=True, kw_only=True)
class RiskMetric(Metric):
    """Of `sample.risk`. It is computed under each calibration, and its formula gets `RiskStatistics`."""

    section: str = CALIBRATION


@dataclass(frozen=True)
class LabelStatistics(BootstrapWeights):
    """All that a plain `Metric` gets. Each statistic, here and below, has one value a resample."""

    prevalence: np.ndarray

    def __getattr__(self, name: str) -> NoReturn:
        advice = "Is the metric declared as what it needs: a RankingMetric, a CallMetric or a RiskMetric?"
        raise AttributeError(f"{type(self).__name__} has no {name!r}. {advice}")


@dataclass(frozen=True)
class RankingStatistics(LabelStatistics):
    auroc: np.ndarray
    auprc: np.ndarray
    specificity: np.ndarray  # at the sample's `sensitivity`


@dataclass(frozen=True)
class CallStatistics(LabelStatistics):
    """True and false positives and negatives, as shares of all rows. Times `rows`, they are counts."""

    tp_share: np.ndarray
    fp_share: np.ndarray
    tn_share: np.ndarray
    fn_share: np.ndarray


@dataclass(frozen=True)
class RiskStatistics(LabelStatistics):
    mean_risk: np.ndarray
    brier: np.ndarray
