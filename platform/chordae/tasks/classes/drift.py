"""Drift of exclusive classes: each is watched as a binary label, against the rest."""

import pandas as pd

from chordae.tasks.binary.drift import BinaryDrift


class ClassesDrift(BinaryDrift):
    def label_from(self, truth: pd.DataFrame) -> pd.Series:
        return truth.set_axis(list(self.target.classes), axis=1).idxmax(axis=1)
