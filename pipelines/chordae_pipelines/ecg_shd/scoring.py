"""What scoring ECGs needs beside the network, so that an exported model has it too."""

import numpy as np
import pandas as pd

from chordae.model.method import Examinations, Method
from chordae.report.formatting import count
from chordae_pipelines.ecg_shd.eligibility import RULES
from chordae_pipelines.ecg_shd.params import EcgParams
from chordae_pipelines.ecg_shd.tabular import NEVER_ZERO, tabular_matrix


class EcgScoring(Method):
    params: EcgParams
    cases_at_once = 16

    def input_warnings(self, examinations: Examinations) -> list[str]:
        table = examinations.cohort.examinations
        missing = {
            name: len(table) - table[name].count() + (name in NEVER_ZERO and table[name].eq(0).sum())
            for name in (*self.params.tabular, *self.params.exclude)
            if name in table
        }
        fills = [
            f"{name} is missing for {count(missing[name], 'ECG')}, and is taken as "
            f"{'0' if name in self._zero_filled else 'the training median'}."
            for name in self.params.tabular
            if missing[name]
        ]
        return fills + [
            f"Scored without knowing of {RULES[name].cause}: {count(missing[name], 'ECG')}."
            for name in self.params.exclude
            if missing.get(name)
        ]

    @property
    def _zero_filled(self) -> tuple[str, ...]:
        return ("pr_interval", "atrial_rate") if self.params.atrial_rate_fill == "zero" else ("pr_interval",)

    def _tabular(self, table: pd.DataFrame) -> np.ndarray:
        return tabular_matrix(table, self.params.tabular, self._zero_filled)


def hashes_of(examinations: Examinations) -> np.ndarray:
    """Of each examination's one ECG."""
    table, recordings = examinations.cohort.examinations, examinations.cohort.recordings
    by_exam = dict(zip(recordings["exam_id"].tolist(), recordings["sha256"].tolist(), strict=True))
    return np.array([by_exam[exam] for exam in table["exam_id"].tolist()], object)
