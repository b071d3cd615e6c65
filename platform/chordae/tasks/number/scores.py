"""A number's estimate, its prediction interval, and its calls at any cut-offs."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from chordae.core.errors import InputError
from chordae.evaluation.conformal import ensemble_quantile
from chordae.evaluation.ensemble_calibration import out_of_fold_noise
from chordae.tasks.number.cut_offs import CutOff
from chordae.tasks.number.prediction_interval import PredictionInterval
from chordae.tasks.scores import Calibrators, Scores
from chordae.tasks.task import Target


class NumberScores(Scores):
    prefix = "estimate_"
    goal, tie_break, goal_title = "development_r2", "development_relative_mae", "R²"
    fitted_types = (PredictionInterval,)

    @property
    def noise_columns(self) -> list[str]:
        return [f"noise_{self.target.name}"]

    @property
    def interval_columns(self) -> list[str]:
        return [f"lower_{self.target.name}", f"upper_{self.target.name}"]

    @property
    def mean_column(self) -> str:
        return f"development_mean_{self.target.name}"

    def member_noise(self, members: np.ndarray, folds: np.ndarray, trained: np.ndarray) -> np.ndarray:
        return out_of_fold_noise(members, folds, trained)

    @classmethod
    def figures(cls, scores: np.ndarray, truth: np.ndarray) -> dict[str, float]:
        """Both are relative to predicting the mean, so they have no unit, and are averaged over labels."""
        pairs = [
            ((estimate - y)[known], y[known] - y[known].mean())
            for y, estimate, known in zip(truth.T, scores.T, ~np.isnan(scores - truth).T, strict=True)
            if len(np.unique(y[known])) > 1
        ]
        if not pairs:
            raise InputError(
                "the label does not vary in the reported folds. Raise train.fold_models, or add patients."
            )
        return {
            cls.goal: float(np.mean([1 - (errors @ errors) / (spread @ spread) for errors, spread in pairs])),
            cls.tie_break: float(
                np.mean([abs(errors).sum() / abs(spread).sum() for errors, spread in pairs])
            ),
        }

    def fit(self, rows: pd.DataFrame, targets: Sequence[Target], sensitivity: float) -> Calibrators:
        known = rows.dropna(subset=self.truth_column)
        if known.empty:
            return {}
        truth, estimate = known[[self.truth_column, *self.score_columns]].to_numpy(float).T
        noise = known.reindex(columns=self.noise_columns).fillna(0).to_numpy(float)[:, 0]
        patient, patients = pd.factorize(known["patient_id"])
        half_width = ensemble_quantile(estimate - truth, patient, noise)
        return {self.target.name: PredictionInterval(half_width, float(truth.mean()), len(patients))}

    def calls(self, raw: pd.DataFrame, fitted: PredictionInterval) -> dict[str, Any]:
        (column,), uncorrected = self.score_columns, f"raw_{self.target.name}"
        given = raw[uncorrected if uncorrected in raw else column].to_numpy(float)
        estimate = fitted.estimate(given)
        columns = {uncorrected: given, column: estimate} if fitted.is_recalibrated else {}
        if (half_width := fitted.half_width) is not None:
            columns |= zip(self.interval_columns, (estimate - half_width, estimate + half_width), strict=True)
        cut_offs = (replace(CutOff.parse(each), label=self.target.name) for each in fitted.cut_offs)
        return columns | {each.call_column: each.holds(estimate).astype(int) for each in cut_offs}

    def user_columns(self, raw: pd.DataFrame, calibrators: Calibrators) -> dict[str, Any]:
        fitted = calibrators[self.target.name]
        assert isinstance(fitted, PredictionInterval)
        return {self.mean_column: fitted.mean}

    def study_table(self, rows: pd.DataFrame, fitted: PredictionInterval) -> pd.DataFrame:
        """Its development rows cannot tell the mean, since a fold may have been only trained on."""
        return rows.assign(**{self.mean_column: fitted.mean})
