"""Scores ECGs with the exported graph of each member."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from chordae.model.export import ExportedMethod, Graphs
from chordae.model.method import Examinations
from chordae.model.optional.explanations import MemberScores
from chordae_pipelines.ecg_shd.params import Preparation
from chordae_pipelines.ecg_shd.preparation import prepare_file, read_signal
from chordae_pipelines.ecg_shd.scoring import EcgScoring, hashes_of

ENCODER = "encoder"  # the graph's name, and the key of its preprocessing in the layout


class ExportedEcg(EcgScoring, ExportedMethod):
    thread_safe = True

    def preparer(self, graphs: Graphs, settings: Preparation) -> Callable[[Path], np.ndarray]:
        if not self.params.encoder:
            return partial(prepare_file, settings=settings)
        from chordae.encoders.released.signals import (
            SIGNALS,
        )  # late, since SciPy's filters are slow to import

        def encode(path: Path) -> np.ndarray:
            signal = SIGNALS[self.layout[ENCODER]](*read_signal(path, settings))
            return graphs.run(ENCODER, signal=signal[None])["encoded"]

        return encode

    def explain(self, graphs: Graphs, examinations: Examinations, shares: np.ndarray) -> MemberScores:
        hashes, tabular = hashes_of(examinations), self._tabular(examinations.cohort.examinations)
        scores = []
        for start in range(0, len(hashes), self.cases_at_once):
            cases = slice(start, start + self.cases_at_once)
            waveforms = np.stack([examinations.arrays[sha256] for sha256 in hashes[cases]])
            inputs = {"encoded" if self.params.encoder else "waveform": waveforms}
            inputs |= {"tabular": tabular[cases]} if self.params.tabular else {}
            outputs = (graphs.run(f"model-{at}", **inputs) for at in range(len(shares)))
            scores.append([each["scores"] for each in outputs])
        return MemberScores(np.concatenate(scores, axis=1))
