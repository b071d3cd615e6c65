"""A binary label's score is a probability. It is pooled and calibrated in log odds, and has a threshold."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from chordae.core.errors import InputError
from chordae.evaluation.discrimination import auroc
from chordae.evaluation.ensemble_calibration import out_of_fold_noise
from chordae.evaluation.links import expit
from chordae.evaluation.logistic import raw_log_odds
from chordae.evaluation.threshold import TARGET_SENSITIVITY
from chordae.tables.frames import matrix
from chordae.tasks.binary.operating_point import Calibrator, OperatingPoint, fit_operating_point
from chordae.tasks.scores import Calibrators, FittedPostprocessor, Scores, weighted_mean
from chordae.tasks.task import Target

# The column in which every table says what its p_ columns hold, and its values.
MEANING = "meaning_of_p"
RAW_SCORE, CALIBRATED_RISK = "raw score", "calibrated risk"
MIXED = "calibrated risk where there is a raw_ column; otherwise raw score"


class BinaryScores(Scores):
    prefix = "p_"
    goal, tie_break, goal_title = "development_auroc", "development_brier", "AUROC"
    chance = 0.5
    fitted_types: ClassVar[tuple[type[FittedPostprocessor], ...]] = (Calibrator, OperatingPoint)
    needs_fit, truth_type = True, "Int64"

    @property
    def noise_columns(self) -> list[str]:
        return [f"noise_{output}" for output in self.outputs]

    def columns(self, truth: pd.DataFrame, scores: np.ndarray) -> dict[str, Any]:
        columns = super().columns(truth, scores.clip(0, 1))  # five fifths can sum to just over 1
        return columns | {self.truth_column: pd.array(columns[self.truth_column].values, self.truth_type)}

    def pool(self, members: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """Only in log odds is a member's score the ensemble's plus an error that `fit` can allow for."""
        return expit(weighted_mean(raw_log_odds(members), shares))

    def member_noise(self, members: np.ndarray, folds: np.ndarray, trained: np.ndarray) -> np.ndarray:
        return out_of_fold_noise(raw_log_odds(members), folds, trained)

    @classmethod
    def figures(cls, scores: np.ndarray, truth: np.ndarray) -> dict[str, float]:
        """The AUROC is the mean over the outputs that have both classes."""
        errors = scores - truth
        areas = [
            auroc(y[known], p[known])
            for y, p, known in zip(truth.T, scores.T, np.isfinite(errors).T, strict=True)
            if len(np.unique(y[known])) == 2
        ]
        if not areas:
            raise InputError(
                "the reported folds hold one class only. Raise train.fold_models, or add patients."
            )
        return {cls.goal: float(np.mean(areas)), cls.tie_break: float(np.nanmean(errors**2))}

    def fit(self, rows: pd.DataFrame, targets: Sequence[Target], sensitivity: float) -> Calibrators:
        from chordae.evaluation.resampling import patient_codes  # numba would slow each worker's start

        known = rows.dropna(subset=self.truth_column)
        if (truth := known[self.truth_column]).nunique() < 2:
            return {}
        raw, noise, patient = self.raw(known), self.noise(known), patient_codes(known["patient_id"])
        return {self.target.name: fit_operating_point(truth, raw[:, 0], sensitivity, patient, noise[:, 0])}

    def calls(self, raw: pd.DataFrame, fitted: FittedPostprocessor) -> dict[str, Any]:
        if not isinstance(fitted, OperatingPoint):
            return {}
        return {self.call_column: fitted.decide(self.raw(raw)[:, 0]).astype(int)}

    def user_columns(self, raw: pd.DataFrame, calibrators: Calibrators) -> dict[str, Any]:
        """p_<output> is the calibrated risk, and raw_<output> the score of the study's own table."""
        columns: dict[str, Any] = {f"raw_{output}": raw[f"p_{output}"] for output in self.outputs}
        if isinstance(point := calibrators[self.target.name], OperatingPoint):
            columns[f"threshold_{self.target.name}"] = point.threshold
        return columns | {f"p_{name}": expit(odds) for name, odds in self.log_odds(raw, calibrators).items()}

    def outer_fold_columns(self, raw: pd.DataFrame, calibrators: Calibrators) -> dict[str, Any]:
        risks = {f"risk_{name}": expit(odds) for name, odds in self.log_odds(raw, calibrators).items()}
        return super().outer_fold_columns(raw, calibrators) | risks

    def study_table(self, rows: pd.DataFrame, fitted: OperatingPoint) -> pd.DataFrame:
        """The calls follow from the scores and the target sensitivity."""
        return rows.drop(columns=self.call_column).assign(**{TARGET_SENSITIVITY: fitted.sensitivity})

    @classmethod
    def finished(cls, table: pd.DataFrame) -> pd.DataFrame:
        names = table.columns.tolist()
        calibrated = [f"raw_{name[2:]}" in names for name in names if name.startswith(cls.prefix)]
        meaning = RAW_SCORE if not any(calibrated) else CALIBRATED_RISK if all(calibrated) else MIXED
        rest = table.drop(columns=MEANING) if MEANING in names[:-1] else table
        return rest.assign(**{MEANING: pd.Series(meaning, table.index, "str")})

    def raw(self, rows: pd.DataFrame) -> np.ndarray:
        """(rows, outputs)"""
        return matrix(rows, self.score_columns)

    def noise(self, rows: pd.DataFrame) -> np.ndarray:
        """(rows, outputs), and 0 where the table states none."""
        return rows.reindex(columns=self.noise_columns).fillna(0).to_numpy(float)

    def log_odds(self, rows: pd.DataFrame, calibrators: Calibrators) -> dict[str, np.ndarray]:
        """Calibrated, by output. Empty if `rows` lack the scores."""
        calibrator = calibrators[self.target.name]
        assert isinstance(calibrator, Calibrator)
        return {name: calibrator.log_odds(rows[f"p_{name}"]) for name in self.outputs if f"p_{name}" in rows}


def calibrated_log_odds(calibrators: Calibrators, rows: pd.DataFrame) -> dict[str, np.ndarray]:
    """By output: a binary label's, and each class's against the rest. Only for labels that `rows` score."""
    parts = (Scores.of(fitted.target(name)) for name, fitted in calibrators.items())
    return {
        output: log_odds
        for part in parts
        if isinstance(part, BinaryScores)
        for output, log_odds in part.log_odds(rows, calibrators).items()
    }


def operating_points(calibrators: Calibrators) -> dict[str, OperatingPoint]:
    return {label: point for label, point in calibrators.items() if isinstance(point, OperatingPoint)}
