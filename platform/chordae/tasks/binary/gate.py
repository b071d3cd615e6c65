"""The gate for a binary label: AUROC, calibration, and the calls at its threshold."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from math import ceil

import numpy as np
from scipy.special import expit

from chordae.evaluation.discrimination import ROUNDING
from chordae.evaluation.estimate import effective_patients, minority_class_patients
from chordae.evaluation.gate_bounds import GateEstimate, Resampled, Resamples
from chordae.evaluation.gate_verdict import Verdict
from chordae.evaluation.metric import HIGHER, LOWER
from chordae.evaluation.subgroups import SMALLEST_GROUP
from chordae.tasks.binary.gate_params import BinaryGateParams
from chordae.tasks.binary.scores import calibrated_log_odds, operating_points
from chordae.tasks.gate import Evidence, Gate, Measure, Role, ScoredModel
from chordae.tasks.gate_checks import GateCheck, above, within

_BRIER_MARGIN = 0.01


@dataclass(frozen=True, eq=False)
class Output:
    """One model's answers to a question of yes or no."""

    name: str
    known: np.ndarray  # the rows that have the label
    y: np.ndarray
    raw: np.ndarray
    calibrated: np.ndarray | None  # as log odds
    called: np.ndarray | None  # None without a threshold

    @property
    def risk(self) -> np.ndarray:
        """As users get it."""
        return self.raw if self.calibrated is None else expit(self.calibrated)

    def patients(self, resamples: Resamples, rows: np.ndarray) -> float:
        """Of the smaller class among `rows`, whose labels are known."""
        return minority_class_patients(self.y[rows], resamples.patient[rows])


class BinaryGate(Gate):
    always_guards_brier = False  # otherwise only where no requirement covers calibration

    def outputs(self, model: ScoredModel) -> list[Output]:
        label = self.target.name
        truth, raw = model.rows[f"y_{label}"], model.rows[f"p_{label}"].to_numpy(float)
        calibrated = calibrated_log_odds(model.calibrators, model.rows).get(label)
        point = operating_points(model.calibrators).get(label)
        known, y = truth.notna().to_numpy(), truth.isin([1]).to_numpy(bool)
        return [Output(label, known, y, raw, calibrated, point.decide(raw) if point else None)]

    def required_outputs(self, evidence: Evidence, model: ScoredModel) -> list[Output]:
        """Those that must have enough patients on each side."""
        return self.outputs(model)

    def unmet_preconditions(self, evidence: Evidence) -> Iterator[str]:
        needed = evidence.params.min_patients
        for output in self.required_outputs(evidence, evidence.challenger):
            if (count := output.patients(evidence.resamples, output.known)) < needed:
                yield f"{output.name} has {int(count)} patients on its rarer side, and needs {needed}"

    def measures(self, evidence: Evidence[BinaryGateParams], comparator: ScoredModel) -> Iterator[Measure]:
        challenger, resamples, params = evidence.challenger, evidence.resamples, evidence.params
        others = {each.name: each for each in self.outputs(at_target_sensitivity(comparator, challenger))}
        most = 0 if challenger.has_network_of(comparator) else 1
        for ours in self.outputs(challenger):
            name, theirs = ours.name, others[ours.name]
            gain = partial(auroc_gain, resamples, ours, theirs)
            yield Measure(
                "AUROC", name, gain, params.auroc_margin, direction=HIGHER, max_patient_difference=most
            )
            if self.always_guards_brier or not evidence.is_primary(self.target):
                loss = resamples.row_mean((ours.risk - ours.y) ** 2 - (theirs.risk - ours.y) ** 2, ours.known)
                yield Measure("Brier score", name, loss, _BRIER_MARGIN, Role.GUARD, direction=LOWER)
            yield from call_guards(resamples, ours, theirs, params.call_margin)

    def standalone_checks(self, evidence: Evidence[BinaryGateParams], level: float) -> Iterator[GateCheck]:
        (output,), resamples, params = self.outputs(evidence.challenger), evidence.resamples, evidence.params
        yield from calibration_checks(resamples, output, params.calibration_error, level)
        yield _sensitivity_check(resamples, output, params.floor(evidence.sensitivity), level)

    def label_checks(self, evidence: Evidence, title: str, alpha: float) -> Iterator[GateCheck]:
        """If a label's coding is swapped everywhere, the gate's labels would vouch for a reversed model."""
        for output in self.required_outputs(evidence, evidence.comparators[title]):
            areas = evidence.resamples.auroc(output.known, output.y, output.raw)
            area = GateEstimate.of(areas, output.patients(evidence.resamples, output.known))
            if area.interval(alpha)[1] < 0.5:
                finding = f"{title} has an AUROC of {area.value:.3f} on them, so they may be miscoded"
                yield GateCheck(f"The gate's labels for {output.name}", Verdict.UNDECIDED, finding)


def at_target_sensitivity(comparator: ScoredModel, challenger: ScoredModel) -> ScoredModel:
    """Specificity that a comparator bought by missing its target must not bar a challenger that reaches it.

    Each threshold is lowered until it finds the target's share of the cases, or the challenger's if fewer.
    """
    calibrators, ours = dict(comparator.calibrators), operating_points(challenger.calibrators)
    for label, point in operating_points(comparator.calibrators).items():
        cases = comparator.rows[f"y_{label}"].isin([1]).to_numpy(bool)
        if label in ours:
            found = ours[label].decide(challenger.rows[f"p_{label}"][cases]).sum()
            needed = min(ceil(point.sensitivity * cases.sum() - ROUNDING), int(found))
            highest = comparator.rows[f"p_{label}"][cases].nlargest(needed)
            calibrators[label] = replace(point, threshold=min([point.threshold, *highest]))
    return replace(comparator, calibrators=calibrators)


def call_guards(resamples: Resamples, ours: Output, theirs: Output, margin: float) -> Iterator[Measure]:
    """Two thresholds always trade a little sensitivity for specificity, so the margin is harmless."""
    if ours.called is not None and theirs.called is not None:
        right = (ours.called == ours.y).astype(float) - (theirs.called == ours.y)
        for metric, side in (("Sensitivity", ours.y), ("Specificity", ours.known & ~ours.y)):
            change = resamples.row_mean(right, side)
            yield Measure(
                metric, ours.name, change, margin, Role.SUBGROUP_GUARD, direction=HIGHER, harmless=margin
            )


def calibration_checks(
    resamples: Resamples, output: Output, tolerance: float, level: float
) -> Iterator[GateCheck]:
    for kind, error in calibration_errors(resamples, output).items():
        yield within(f"Calibration {kind} for {output.name}", error, tolerance, level)


def calibration_errors(resamples: Resamples, output: Output) -> dict[str, GateEstimate]:
    """Predicted less observed events, as a share of the rarer class.

    Unlike the calibration slope, the spread stays finite for a model that separates the classes.
    """
    known, risk, patients = output.known, output.risk, output.patients(resamples, output.known)
    rarer = resamples.total(known, output.y if output.y[known].mean() < 0.5 else ~output.y)
    excess, side = risk - output.y, np.where(risk > risk[known].mean(), 1, -1)
    with np.errstate(divide="ignore", invalid="ignore"):
        errors = {
            "in the large": resamples.total(known, excess) / rarer,
            "in spread": resamples.total(known, excess * side) / rarer,
        }
    return {kind: GateEstimate.of(error, patients, 1 / patients) for kind, error in errors.items()}


def _sensitivity_check(resamples: Resamples, output: Output, floor: float, level: float) -> GateCheck:
    name = f"Sensitivity for {output.name}"
    if output.called is None:
        return GateCheck(name, Verdict.UNDECIDED, "the model has no threshold")
    cases = effective_patients(resamples.patient[output.y])
    sensitivity = GateEstimate.of(resamples.mean(output.y, output.called), cases, 1 / cases)
    return above(name, sensitivity, floor, level)


def auroc_gain(resamples: Resamples, ours: Output, theirs: Output, rows: np.ndarray) -> Resampled | None:
    rows = rows & ours.known
    if (patients := ours.patients(resamples, rows)) < SMALLEST_GROUP:
        return None
    gain = resamples.auroc(rows, ours.y, ours.raw) - resamples.auroc(rows, ours.y, theirs.raw)
    return Resampled(gain, patients)
