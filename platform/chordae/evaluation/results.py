"""What an evaluation finds."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from chordae.evaluation.estimate import Estimate
from chordae.evaluation.names import ALL
from chordae.evaluation.recalibration import PLATT, PLATT_DEVELOPMENT, PRIOR_SHIFT, RAW, REGISTERED
from chordae.tasks.binary.metrics import Estimates
from chordae.tasks.evaluation_options import EvaluationOptions
from chordae.tasks.predictions import Predictions


@dataclass(frozen=True)
class Group:
    variant: str
    split: str
    label: str
    subgroup: str = ALL
    level: str = ALL


@dataclass(frozen=True)
class Result:
    n: int  # examinations
    patients: int
    events: int | None = None
    smaller_class: float = np.nan  # in effective patients
    withheld: str = ""  # why the group has no figures
    estimates: Estimates = field(default_factory=dict)

    def get(self, metric: str, calibration: str = RAW) -> Estimate:
        """A metric that no calibration changes, such as the AUROC, is found under any."""
        return self.estimates.get((calibration, metric)) or self.estimates.get((RAW, metric), Estimate())

    @property
    def calibrations(self) -> list[str]:
        return list(dict.fromkeys(calibration for calibration, _ in self.estimates))


@dataclass(frozen=True)
class Curves:
    """For a whole split, of one binary label that has both classes."""

    roc: tuple[np.ndarray, np.ndarray]
    capacity: pd.DataFrame
    reliability: dict[str, pd.DataFrame]  # by calibration
    decision: dict[str, pd.DataFrame]


@dataclass(frozen=True)
class Evaluation:
    predictions: Predictions
    plan: EvaluationOptions
    results: dict[Group, Result]
    curves: dict[Group, Curves]
    confusion: dict[Group, pd.DataFrame]  # true classes down, called classes across

    @property
    def variants(self) -> list[str]:
        return list(dict.fromkeys(group.variant for group in self.results))

    @property
    def splits(self) -> list[str]:
        return list(dict.fromkeys(group.split for group in self.results))

    def whole(self, variant: str | None = None, split: str | None = None) -> dict[Group, Result]:
        """The results for whole splits, of binary labels and of single classes."""
        return {
            group: result
            for group, result in self.results.items()
            if group.subgroup == ALL
            and not self.predictions.labels.get(group.label)
            and variant in (None, group.variant)
            and split in (None, group.split)
        }

    @property
    def leading(self) -> dict[Group, Result]:
        """What a verdict rests on: the main variant, on held-out rows where there are any."""
        return self.whole(self.variants[0], self.splits[0])

    def subgroups(self, whole: Group) -> dict[Group, Result]:
        return {
            group: result
            for group, result in self.results.items()
            if group.subgroup != ALL
            and (group.variant, group.split, group.label) == (whole.variant, whole.split, whole.label)
        }

    def risk_scale(self, result: Result) -> str:
        """The calibration that the model's user would see: a study's own, or a shift that was given."""
        if self.plan.carried is not None:
            return REGISTERED if REGISTERED in result.calibrations else RAW
        preferred = (PLATT_DEVELOPMENT, PLATT) if self.plan.registered else (PRIOR_SHIFT,)
        return next((name for name in preferred if name in result.calibrations), RAW)
