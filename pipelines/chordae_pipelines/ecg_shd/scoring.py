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
        missing = examinations.cohort.examinations.replace(dict.fromkeys(NEVER_ZERO, 0), np.nan).isna().sum()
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
    return recordings.set_index("exam_id")["sha256"].reindex(table["exam_id"]).to_numpy()
