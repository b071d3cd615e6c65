"""Grades at another site. Each cut is in the binary part."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from chordae.evaluation.recalibration import FOLDS
from chordae.tasks.binary.transport import BinaryTransport
from chordae.tasks.binary.transport_offsets import Question
from chordae.tasks.grades.cuts import at_least, cut_labels
from chordae.tasks.grades.scores import GradesScores
from chordae.tasks.scores import Calibrators
from chordae.tasks.transport import Additions, ExternalValidation, Transport


class GradesTransport(BinaryTransport):
    compared, caption, methods = Transport.compared, Transport.caption, Transport.methods
    needs = f"{FOLDS} patients on each side of a cut"

    @classmethod
    def additions(cls, validation: ExternalValidation) -> Additions:
        return Additions()

    def questions(self, rows: pd.DataFrame, calibrators: Calibrators) -> Iterator[Question]:
        scores = GradesScores(self.target)
        raw, calibrated = at_least(scores.raw(rows)), scores.cut_log_odds(rows, calibrators)
        for name, y, score in zip(cut_labels(self.target), self._reached(rows).T, raw.T, strict=True):
            yield Question(name, y, score, calibrated.get(name))

    def can_refit(self, rows: pd.DataFrame) -> bool:
        """The cuts share their slope, so a site need not have every grade."""
        if (truth := GradesScores(self.target).truth_column) not in rows:
            return False
        known = rows.dropna(subset=truth)
        sides = ((cut, ~cut) for cut in self._reached(known).T)
        return any(all(known["patient_id"][side].nunique() >= FOLDS for side in each) for each in sides)

    def _reached(self, rows: pd.DataFrame) -> np.ndarray:
        """(rows, cuts)"""
        grades = pd.Index(self.target.classes)
        return grades.get_indexer(rows[GradesScores(self.target).truth_column])[:, None] >= np.arange(
            1, len(grades)
        )
