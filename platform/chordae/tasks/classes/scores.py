"""Exclusive classes have a probability each. They are pooled and calibrated in logarithms."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from chordae.evaluation.ensemble_calibration import out_of_fold_noise
from chordae.evaluation.links import log_expit, softmax
from chordae.evaluation.logistic import raw_logits
from chordae.tasks.binary.operating_point import Calibrator
from chordae.tasks.binary.scores import BinaryScores
from chordae.tasks.calibration import fit_calibrators
from chordae.tasks.classes.calibrators import ClassCalibrator, NestedCalibrator, fit_class_calibrator
from chordae.tasks.scores import Calibrators, FittedPostprocessor, weighted_mean
from chordae.tasks.task import Target

ORDER_PREFIX = "grades_"  # of the column that makes a label's classes grades, as in "none, mild, severe"
_SINGLE_PRECISION = 1e-6


class ClassesScores(BinaryScores):
    fitted_types: ClassVar[tuple[type[FittedPostprocessor], ...]] = (ClassCalibrator, NestedCalibrator)
    needs_fit, truth_type = False, "str"

    @property
    def outputs(self) -> list[str]:
        return [f"{self.target.name}_{name}" for name in self.target.classes]

    def truth_matrix(self, truth: pd.DataFrame) -> np.ndarray:
        names = truth[self.target.name].astype(object).map(str, na_action="ignore")
        position = pd.Index(self.target.classes).get_indexer(names)[:, None]
        return np.where(position < 0, np.nan, position == np.arange(len(self.target.classes)))

    def pool(self, members: np.ndarray, shares: np.ndarray) -> np.ndarray:
        return softmax(weighted_mean(raw_logits(members), shares), axis=1)

    def member_noise(self, members: np.ndarray, folds: np.ndarray, trained: np.ndarray) -> np.ndarray:
        return out_of_fold_noise(raw_logits(members), folds, trained)

    def fit(self, rows: pd.DataFrame, targets: Sequence[Target], sensitivity: float) -> Calibrators:
        name, classes, known = self.target.name, self.target.classes, rows.dropna(subset=self.truth_column)
        if known[self.truth_column].nunique() < 2:
            return {}
        if nested := self._nesting(known, targets):
            parts = fit_calibrators(rows, targets, sensitivity, nested.parts)
            return parts | {name: nested} if nested.triage in parts else parts
        truth = pd.Index(classes).get_indexer(known[self.truth_column])
        return {name: fit_class_calibrator(classes, truth, self.raw(known), self.noise(known))}

    def user_columns(self, raw: pd.DataFrame, calibrators: Calibrators) -> dict[str, Any]:
        likeliest = raw[self.score_columns].set_axis(list(self.target.classes), axis=1).idxmax(axis=1)
        return super().user_columns(raw, calibrators) | {self.call_column: likeliest}

    def study_table(self, rows: pd.DataFrame, fitted: FittedPostprocessor) -> pd.DataFrame:
        return rows

    def log_odds(self, rows: pd.DataFrame, calibrators: Calibrators) -> dict[str, np.ndarray]:
        """Of each class against the rest."""
        fitted = calibrators[self.target.name]
        triage = [f"p_{fitted.triage}"] if isinstance(fitted, NestedCalibrator) else []
        if not {*self.score_columns, *triage} <= set(rows):
            return {}
        log_risk = self._log_risk(rows, calibrators).T
        with np.errstate(invalid="ignore"):  # a row without scores stays without
            return {
                output: log_risk[place] - np.logaddexp.reduce(np.delete(log_risk, place, axis=0))
                for place, output in enumerate(self.outputs)
            }

    def _log_risk(self, rows: pd.DataFrame, calibrators: Calibrators) -> np.ndarray:
        fitted = calibrators[self.target.name]
        if isinstance(fitted, ClassCalibrator):
            return fitted.log_risk(self.raw(rows))
        assert isinstance(fitted, NestedCalibrator)
        triage, among = calibrators[fitted.triage], np.zeros((len(rows), 1))
        assert isinstance(triage, Calibrator)
        if fitted.subtype:
            subtype, raw = calibrators.get(fitted.subtype), self._after_first(rows, fitted.subtype)
            among = subtype.log_risk(raw) if isinstance(subtype, ClassCalibrator) else raw_logits(raw)
        log_odds = triage.log_odds(rows[f"p_{fitted.triage}"])[:, None]
        return np.hstack([log_expit(-log_odds), log_expit(log_odds) + among])

    def _nesting(self, rows: pd.DataFrame, targets: Sequence[Target]) -> NestedCalibrator | None:
        """Read from the scores themselves, so that a table alone gives the calibrators that its model has."""
        classes, scores = self.target.classes, self._after_first(rows, self.target.name)
        subtypes = (
            [other.name for other in targets if other.classes == classes[1:]] if classes[2:] else [None]
        )
        for triage in (other.name for other in targets if other.kind == Calibrator.kind):
            for subtype in subtypes:
                among = self._after_first(rows, subtype) if subtype else 1
                product = rows[[f"p_{triage}"]].to_numpy(float) * among
                if np.allclose(product, scores, rtol=0, atol=_SINGLE_PRECISION):
                    return NestedCalibrator(classes, triage, subtype)
        return None

    def _after_first(self, rows: pd.DataFrame, label: str) -> np.ndarray:
        """A label's scores for all of this one's classes but the first."""
        return rows[[f"p_{label}_{name}" for name in self.target.classes[1:]]].to_numpy(float)
