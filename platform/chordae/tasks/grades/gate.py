"""The gate for grades: quadratic kappa, with each cut guarded as a binary label."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from chordae.evaluation.estimate import effective_patients
from chordae.evaluation.gate_bounds import GateEstimate, Resamples
from chordae.evaluation.metric import HIGHER
from chordae.tasks.binary.gate import BinaryGate, Output, calibration_checks
from chordae.tasks.gate import Evidence, Measure, Role, ScoredModel
from chordae.tasks.gate_checks import GateCheck, above
from chordae.tasks.grades.cuts import at_least, cut_labels
from chordae.tasks.grades.sample import quadratic_kappa
from chordae.tasks.grades.scores import GradesScores


class GradesGate(BinaryGate):
    always_guards_brier = True

    def outputs(self, model: ScoredModel) -> list[Output]:
        scores, (truth, called) = GradesScores(self.target), self._positions(model)
        raw, calibrated = at_least(scores.raw(model.rows)), scores.cut_log_odds(model.rows, model.calibrators)
        return [
            Output(name, truth >= 0, truth > cut, raw[:, cut], calibrated.get(name), called > cut)
            for cut, name in enumerate(cut_labels(self.target))
        ]

    def required_outputs(self, evidence: Evidence, model: ScoredModel) -> list[Output]:
        """The cut that divides the patients most evenly. An extreme grade may stay rare for ever."""
        return [max(self.outputs(model), key=lambda cut: cut.patients(evidence.resamples, cut.known))]

    def measures(self, evidence: Evidence, comparator: ScoredModel) -> Iterator[Measure]:
        challenger, resamples = evidence.challenger, evidence.resamples
        (truth, ours), (_, theirs) = self._positions(challenger), self._positions(comparator)

        def gain(rows: np.ndarray) -> np.ndarray:
            return _kappa(resamples, truth, ours, rows) - _kappa(resamples, truth, theirs, rows)

        yield Measure(
            "Quadratic kappa",
            self.target.name,
            resamples.figure(gain, truth >= 0),
            evidence.params.kappa_margin,
            direction=HIGHER,
            max_patient_difference=0 if challenger.has_network_of(comparator) else _worst_miss(truth),
            averaged=False,
        )
        for measure in super().measures(evidence, comparator):
            yield replace(measure, role=Role.GUARD) if measure.role is Role.PRIMARY else measure

    def standalone_checks(self, evidence: Evidence, level: float) -> Iterator[GateCheck]:
        resamples, (truth, called) = evidence.resamples, self._positions(evidence.challenger)
        patients = effective_patients(resamples.patient[truth >= 0])
        kappa = GateEstimate.of(_kappa(resamples, truth, called, truth >= 0), patients)
        yield above(f"Agreement beyond chance for {self.target.name}", kappa, 0, level, lowest=-1)
        (cut,) = self.required_outputs(evidence, evidence.challenger)
        yield from calibration_checks(resamples, cut, evidence.params.calibration_error, level)

    def _positions(self, model: ScoredModel) -> tuple[np.ndarray, np.ndarray]:
        """Of the true grade, which is -1 where unknown, and of the called one."""
        scores, grades, rows = GradesScores(self.target), pd.Index(self.target.classes), model.called_rows
        called = grades.get_indexer(rows[scores.call_column]) if scores.call_column in rows else None
        truth = grades.get_indexer(rows[scores.truth_column])
        return truth, scores.raw(rows).argmax(axis=1) if called is None else called


def _kappa(resamples: Resamples, truth: np.ndarray, called: np.ndarray, rows: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore", invalid="ignore"):
        return quadratic_kappa(truth[rows], called[rows], resamples.weights(rows))


def _worst_miss(truth: np.ndarray) -> float:
    """The lowest grade taken for the highest, over the disagreement that chance gives."""
    known = truth[truth >= 0]
    return float(np.ptp(known) ** 2 / (2 * known.var())) if len(np.unique(known)) > 1 else 0
