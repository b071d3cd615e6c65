"""From a reference and new observations to a verdict."""

from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum

import pandas as pd

from chordae.evaluation.drift_checks import CALIBRATION, DISCRIMINATION, PERFORMANCE, Check, corrected, judged
from chordae.operations.drift.input_checks import FEWEST_PATIENTS_NOW, input_checks
from chordae.tasks.binary.drift_checks import accuracy_checks, outcome_checks, outcomes_in
from chordae.tasks.binary.drift_outcomes import Outcome
from chordae.tasks.calibrators import Calibrators
from chordae.tasks.drift_reference import Reference
from chordae.tasks.observations import ACCURACY


class Finding(StrEnum):
    STABLE = "stable"
    TOO_FEW = "too_few"
    SHIFTED = "shifted"
    RECALIBRATE = "recalibrate"
    RETRAIN = "retrain"

    @property
    def status(self) -> int:
        return {"stable": 0, "too_few": 20, "shifted": 21, "recalibrate": 22, "retrain": 23}[self.value]


@dataclass(frozen=True)
class Assessment:
    checks: list[Check]
    outcomes: dict[str, Outcome]  # now, by output
    alpha: float

    @property
    def alarms(self) -> list[Check]:
        return [check for check in self.checks if check.alarm]

    @property
    def doubts(self) -> list[Check]:
        """Checks of performance that would be alarms but for the correction."""
        performance = (check for check in self.checks if check.group in PERFORMANCE and not check.alarm)
        return [check for check in performance if check.material and check.p <= self.alpha]

    @property
    def miscalibrated(self) -> list[str]:
        """The outputs whose risks, or whose threshold, no longer mean what they did."""
        return list(dict.fromkeys(check.name for check in self.alarms if check.group == CALIBRATION))

    @property
    def degraded(self) -> list[Check]:
        """What no calibrator can mend.

        Where calibration has already raised the alarm, only those outputs' AUROCs share `alpha`. That adds no
        false alarm, and keeps a model that has lost its ranking from passing for a miscalibrated one.
        """
        rankings = [check for check in self.checks if check.group == DISCRIMINATION]
        suspect = corrected([check for check in rankings if check.name in self.miscalibrated], self.alpha)
        lost = {check.name for check in (*rankings, *suspect) if check.alarm}
        return [check for check in rankings if check.name in lost]

    @property
    def finding(self) -> Finding:
        if self.degraded:
            return Finding.RETRAIN
        if self.miscalibrated:
            return Finding.RECALIBRATE
        if self.alarms:
            return Finding.SHIFTED
        return Finding.STABLE if any(check.made for check in self.checks) else Finding.TOO_FEW


def assess(
    reference: Reference,
    observed: pd.DataFrame,
    operating: Calibrators,
    read: Collection[str] = (),
    alpha: float = 0.05,
) -> Assessment:
    """`read` are the covariates that the model takes, and `alpha` is the false-alarm rate over all checks."""
    if observed["patient_id"].nunique() < FEWEST_PATIENTS_NOW:
        return Assessment([], {}, alpha)
    outcomes = outcomes_in(observed, reference.outcomes, operating)
    checks = list(input_checks(reference, observed, read))
    for output, now in outcomes.items():
        checks += outcome_checks(output, reference.outcomes[output], now)
    checks += accuracy_checks(reference.distributions[ACCURACY], observed)
    return Assessment(judged(checks, alpha), outcomes, alpha)
