"""Grades have a probability each. They are pooled and calibrated in the log odds of their cuts."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from chordae.core.errors import InputError
from chordae.evaluation.ensemble_calibration import out_of_fold_noise
from chordae.tasks.classes.scores import ORDER_PREFIX, ClassesScores
from chordae.tasks.grades.calibrator import GradeCalibrator, fit_grade_calibrator, matching_thresholds
from chordae.tasks.grades.cuts import (
    cut_labels,
    cut_log_odds,
    expected_grade,
    kappa,
    log_probabilities,
    severity,
)
from chordae.tasks.grades.order import write_order
from chordae.tasks.scores import Calibrators, FittedPostprocessor, weighted_mean
from chordae.tasks.task import Target


class GradesScores(ClassesScores):
    goal, tie_break, goal_title = "development_kappa", "development_grade_error", "quadratic kappa"
    chance, fitted_types = 0, (GradeCalibrator,)

    @property
    def noise_columns(self) -> list[str]:
        return [f"noise_{self.target.name}"]

    @property
    def order_column(self) -> str:
        return ORDER_PREFIX + self.target.name

    def columns(self, truth: pd.DataFrame, scores: np.ndarray) -> dict[str, Any]:
        return super().columns(truth, scores) | {self.order_column: write_order(self.target.classes)}

    def pool(self, members: np.ndarray, shares: np.ndarray) -> np.ndarray:
        return np.exp(log_probabilities(weighted_mean(cut_log_odds(members), shares)))

    def member_noise(self, members: np.ndarray, folds: np.ndarray, trained: np.ndarray) -> np.ndarray:
        return out_of_fold_noise(severity(members)[..., None], folds, trained)

    def searched(self, outputs: np.ndarray) -> np.ndarray:
        return expected_grade(outputs)[:, None]

    @classmethod
    def figures(cls, scores: np.ndarray, truth: np.ndarray) -> dict[str, float]:
        """Grades are called as the calibrator would call them. The error is the expected grade's, squared."""
        errors, kappas = scores - truth, []
        for expected, grade, known in zip(scores.T, truth.T, np.isfinite(errors).T, strict=True):
            expected, grade = expected[known], grade[known]
            if len(np.unique(grade)) > 1:
                thresholds = matching_thresholds(expected, grade, int(grade.max()) + 1)
                kappas.append(kappa(grade, np.searchsorted(thresholds, expected, side="right"), np.mean))
        if not kappas:
            raise InputError(
                "the reported folds hold one grade only. Raise train.fold_models, or add patients."
            )
        return {cls.goal: float(np.mean(kappas)), cls.tie_break: float(np.nanmean(errors**2))}

    def fit(self, rows: pd.DataFrame, targets: Sequence[Target], sensitivity: float) -> Calibrators:
        grades, known = self.target.classes, rows.dropna(subset=self.truth_column)
        if known[self.truth_column].nunique() < 2:
            return {}
        truth = pd.Index(grades).get_indexer(known[self.truth_column])
        return {
            self.target.name: fit_grade_calibrator(grades, truth, self.raw(known), self.noise(known)[:, 0])
        }

    def calls(self, raw: pd.DataFrame, fitted: FittedPostprocessor) -> dict[str, Any]:
        assert isinstance(fitted, GradeCalibrator)
        scores = self.raw(raw)
        called = pd.Series(np.take(fitted.classes, fitted.decide(scores)), raw.index, "str")
        return {self.call_column: called.where(np.isfinite(scores).all(axis=1))}

    def user_columns(self, raw: pd.DataFrame, calibrators: Calibrators) -> dict[str, Any]:
        return super().user_columns(raw, calibrators) | self.calls(raw, calibrators[self.target.name])

    def cut_log_odds(self, rows: pd.DataFrame, calibrators: Calibrators) -> dict[str, np.ndarray]:
        """Calibrated, by the label of each cut. Empty without this target's calibrator."""
        if not isinstance(fitted := calibrators.get(self.target.name), GradeCalibrator):
            return {}
        return dict(zip(cut_labels(self.target), fitted.cut_log_odds(self.raw(rows)).T, strict=True))

    def _log_risk(self, rows: pd.DataFrame, calibrators: Calibrators) -> np.ndarray:
        fitted = calibrators[self.target.name]
        assert isinstance(fitted, GradeCalibrator)
        return fitted.log_risk(self.raw(rows))
