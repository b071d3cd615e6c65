"""Drift of grades: each cut is watched as a binary label, and the called grades by their kappa."""

from collections.abc import Iterator, Mapping
from typing import ClassVar

import numpy as np
import pandas as pd

from chordae.evaluation.drift_checks import CALIBRATION, FEWEST_PATIENTS_NOW, DriftCheck
from chordae.evaluation.gate_bounds import GateEstimate, Resamples
from chordae.tasks.binary.drift_outcomes import Labelled
from chordae.tasks.classes.drift import ClassesDrift
from chordae.tasks.drift import TimelinePoint
from chordae.tasks.drift_figures import SizedFigure, change, sized_figure, student_p
from chordae.tasks.drift_observations import RAW, TRUTH, in_group, one_per_patient
from chordae.tasks.drift_reference import Reference
from chordae.tasks.grades.calibrator import GradeCalibrator
from chordae.tasks.grades.cuts import at_least, cut_labels
from chordae.tasks.grades.sample import quadratic_kappa
from chordae.tasks.grades.scores import GradesScores
from chordae.tasks.scores import Calibrators

KAPPA = "quadratic kappa"
TOLERATED_KAPPA_FALL = 0.04
_RESAMPLES = 200


class GradesDrift(ClassesDrift):
    captions: ClassVar[Mapping[str, str]] = {**ClassesDrift.captions, KAPPA: "Quadratic kappa."}
    measure_of_calls = KAPPA

    def search_errors(self, observed: pd.DataFrame) -> dict[str, float]:
        kappa = self._kappa(observed, {})
        return {self.target.name: kappa.standard_error} if kappa and kappa.standard_error else {}

    def add_to(
        self, reference: Reference, observed: pd.DataFrame, calibrators: Calibrators, luck: float | None
    ) -> None:
        super().add_to(reference, observed, calibrators, luck)
        if kappa := self._kappa(observed, calibrators):
            reference.outcomes[self.target.name] = kappa.moved(-(luck or 0)).model_dump()

    def checks(
        self, reference: Reference, observed: pd.DataFrame, calibrators: Calibrators
    ) -> Iterator[DriftCheck]:
        """Where every cut keeps its AUROC, a kappa that falls is the thresholds' doing."""
        yield from super().checks(reference, observed, calibrators)
        if (before := self._before(reference)) and (now := self._kappa(observed, calibrators)):
            name, fall = self.target.name, change(now, before)
            p, material = student_p(fall, before, now), fall.value >= TOLERATED_KAPPA_FALL
            yield DriftCheck(CALIBRATION, name, KAPPA, before.value, now.value, now.patients, p, material)

    def timeline(
        self, reference: Reference, observed: pd.DataFrame, calibrators: Calibrators
    ) -> Iterator[TimelinePoint]:
        yield from super().timeline(reference, observed, calibrators)
        if now := self._kappa(observed, calibrators):
            then = before.value if (before := self._before(reference)) else None
            yield TimelinePoint(self.target.name, KAPPA, now.estimate, now.patients, then)

    def update(self, reference: Reference, observed: pd.DataFrame, calibrators: Calibrators) -> None:
        """Kappa depends on the mix of grades, so it has a new normal too."""
        super().update(reference, observed, calibrators)
        if kappa := self._kappa(observed, calibrators):
            reference.outcomes[self.target.name] = kappa.model_dump()

    def labelled(self, observed: pd.DataFrame, calibrators: Calibrators) -> dict[str, Labelled]:
        """By cut."""
        truth, raw = self._graded(observed)
        fitted, reached = calibrators.get(self.target.name), at_least(raw)
        log_odds = fitted.cut_log_odds(raw) if isinstance(fitted, GradeCalibrator) else None
        return {
            name: Labelled(truth > cut, reached[:, cut], None if log_odds is None else log_odds[:, cut], None)
            for cut, name in enumerate(cut_labels(self.target))
        }

    def _graded(self, observed: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """Of one graded examination a patient: the grade's position, and the raw scores (rows, grades)."""
        outputs = GradesScores(self.target).outputs
        known = in_group(observed, TRUTH).reindex(columns=outputs).notna().all(axis=1)
        rows = one_per_patient(observed[known])
        truth, raw = (
            in_group(rows, group).reindex(columns=outputs).to_numpy(float) for group in (TRUTH, RAW)
        )
        return truth.argmax(axis=1), raw

    def _kappa(self, observed: pd.DataFrame, calibrators: Calibrators) -> SizedFigure | None:
        """It needs enough patients who do not have the commonest grade."""
        truth, raw = self._graded(observed)
        truth, raw = truth[scored := np.isfinite(raw).all(axis=1)], raw[scored]
        if (
            len(truth) < 2 * FEWEST_PATIENTS_NOW
            or len(truth) - np.bincount(truth).max() < FEWEST_PATIENTS_NOW
        ):
            return None
        fitted = calibrators.get(self.target.name)
        called = fitted.decide(raw) if isinstance(fitted, GradeCalibrator) else raw.argmax(axis=1)
        weights = Resamples.of(np.arange(len(truth)), _RESAMPLES, 0).weights(np.ones(len(truth), bool))
        with np.errstate(divide="ignore", invalid="ignore"):
            kappa = GateEstimate.of(quadratic_kappa(truth, called, weights), len(truth))
        return sized_figure(kappa.value, kappa.standard_error, len(truth))

    def _before(self, reference: Reference) -> SizedFigure | None:
        saved = reference.outcomes.get(self.target.name)
        return SizedFigure(**saved) if saved else None
