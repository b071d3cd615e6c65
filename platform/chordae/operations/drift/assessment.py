"""From a reference and new observations to a verdict."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np
import pandas as pd

from chordae.evaluation import drift_checks
from chordae.evaluation.drift_checks import CALIBRATION, DISCRIMINATION, PERFORMANCE, DriftCheck
from chordae.tasks.drift import Drift
from chordae.tasks.drift_observations import ACQUISITION, COVARIATES, INPUTS, one_per_patient
from chordae.tasks.drift_reference import Reference
from chordae.tasks.scores import Calibrators
from chordae.tasks.task import Target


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
    checks: list[DriftCheck]
    alpha: float

    @property
    def alarms(self) -> list[DriftCheck]:
        return [check for check in self.checks if check.alarm]

    @property
    def near_alarms(self) -> list[DriftCheck]:
        """Checks of performance that would be alarms but for the correction."""
        performance = (check for check in self.checks if check.group in PERFORMANCE and not check.alarm)
        return [check for check in performance if check.material and check.p <= self.alpha]

    @property
    def miscalibrated(self) -> list[str]:
        """The outputs whose risks, estimates, intervals or calls no longer mean what they did."""
        return list(dict.fromkeys(check.name for check in self.alarms if check.group == CALIBRATION))

    @property
    def degraded(self) -> list[DriftCheck]:
        """What no calibrator can mend.

        Where calibration has already raised the alarm, only those outputs' checks share `alpha`. That adds no
        false alarm, and keeps a model that has lost its ranking from passing for a miscalibrated one.
        """
        rankings = [check for check in self.checks if check.group == DISCRIMINATION]
        suspect = drift_checks.holm_by_group(
            [each for each in rankings if {each.name, each.label} & set(self.miscalibrated)], self.alpha
        )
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
    targets: Sequence[Target],
    calibrators: Calibrators,
    read: Collection[str] = (),
    alpha: float = 0.05,
) -> Assessment:
    """`read` are the covariates that the model takes, and `alpha` is the false-alarm rate over all checks."""
    if observed["patient_id"].nunique() < drift_checks.FEWEST_PATIENTS_NOW:
        return Assessment([], alpha)
    checks = list(_input_checks(reference, one_per_patient(observed), read))
    for target in targets:
        found = Drift.of(target).checks(reference, observed, calibrators)
        checks += [replace(check, label=target.name) for check in found]
    return Assessment(drift_checks.with_significance(checks, alpha), alpha)


def _input_checks(
    reference: Reference, patients: pd.DataFrame, read: Collection[str]
) -> Iterator[DriftCheck]:
    """Those that need no label. That a covariate outside `read` is left out harms no score."""
    absent = pd.Series(np.nan, patients.index)
    for group in INPUTS:
        for name, before in reference.distributions[group].items():
            values = before.values_in(patients.get(f"{group}:{name}", absent))
            yield drift_checks.distribution_check(group, name, before, values)
            missing = len(patients) - len(values)
            if (missing or before.missing) and (
                group == ACQUISITION or (group == COVARIATES and name in read)
            ):
                yield drift_checks.missing_check(group, name, before, missing, len(patients))
