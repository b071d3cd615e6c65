"""The gate for binary labels and exclusive classes."""

from collections import Counter
from collections.abc import Iterator, Mapping

import numpy as np

from chordae.evaluation.estimate import effective_patients, smaller_class
from chordae.evaluation.gate_bounds import Figure, Resamples
from chordae.evaluation.gate_verdict import Verdict
from chordae.evaluation.resampling import patient_codes
from chordae.evaluation.subgroups import SMALLEST_GROUP
from chordae.tasks.binary.gate_outputs import Output, outputs_of, primary_labels
from chordae.tasks.binary.gate_thresholds import at_its_target
from chordae.tasks.gate import Evidence
from chordae.tasks.gate_checks import Check, Guard, above, guarded, non_inferior, out_of_reach, within

Outputs = Mapping[str, Output]
_BRIER_MARGIN = 0.01


def shortfalls(contest: Evidence) -> Iterator[str]:
    """Why a look would be wasted. Only labels are read, so this is no look itself."""
    own, needed = outputs_of(contest.challenger), contest.policy.min_patients
    for title, rival in contest.rivals.items():
        if outputs_of(rival).keys() != own.keys():
            yield f"{title} predicts other labels or classes"
    patient = patient_codes(contest.challenger.rows["patient_id"])
    for name, output in _primary(contest, own).items():
        if (count := _patients(output, output.known, patient)) < needed:
            yield f"{name} has {int(count)} patients on its rarer side, and needs {needed}"


def checks(contest: Evidence, level: float) -> list[Check]:
    policy, own = contest.policy, outputs_of(contest.challenger)
    resamples = Resamples.of(contest.challenger.rows["patient_id"], policy.bootstrap, policy.seed)
    primary, everyone = _primary(contest, own), np.ones(len(resamples.patient), bool)
    metric = "AUROC" if len(primary) == 1 else "Mean AUROC"
    required, guards = [], []
    for title, rival in contest.rivals.items():
        other = outputs_of(at_its_target(rival, contest.challenger))
        # Calibrators keep the order of scores, so there is no unseen failure to allow for.
        may_differ = not contest.challenger.shares_network(rival)
        gain = _auroc_gain(resamples, primary, other, everyone, with_leverage=may_differ)
        assert gain, "shortfalls() found too few patients"
        required.append(non_inferior(f"{metric} against {title}", gain, policy.auroc_margin, level))
        required += out_of_reach(gain, policy.auroc_margin, level)
        required += _reversals(resamples, title, {name: other[name] for name in primary}, policy.alpha)
        for name, output in own.items():
            if [name] != list(primary):
                gain = _auroc_gain(resamples, {name: output}, other, everyone)
                guards.append(Guard(f"AUROC for {name} against {title}", gain, policy.auroc_margin))
            if output.is_class or name not in primary:
                guards.append(_brier_guard(resamples, output, other[name], f"for {name} against {title}"))
        for where, rows in contest.subgroups():
            gain = _auroc_gain(resamples, primary, other, rows)
            guards.append(Guard(f"{metric}{where} against {title}", gain, policy.auroc_margin))
        for where, rows in [("", everyone), *contest.subgroups()]:
            for name, output in (primary if where else own).items():
                scope = f"for {name}{where} against {title}"
                guards += _call_guards(resamples, output, other[name], rows, scope, policy.call_margin)
    for name, output in primary.items():
        errors, tolerance = _calibration(resamples, output), policy.calibration_error
        if output.is_class and not output.is_calibrated:
            # Class weights may bias it on purpose, so it need only stay as good.
            theirs = (_calibration(resamples, outputs_of(rival)[name]) for rival in contest.rivals.values())
            tolerance += round(min(abs(each["in the large"].value) for each in theirs), 2)
            del errors["in spread"]
        required += [
            within(f"Calibration {kind} for {name}", errors[kind], tolerance, level) for kind in errors
        ]
        if not output.is_class:
            required.append(_sensitivity(resamples, name, output, contest.floor, level))
    return list(dict.fromkeys(required)) + guarded(guards, policy.alpha)


def _primary(contest: Evidence, outputs: Outputs) -> Outputs:
    predicted = dict.fromkeys(output.label for output in outputs.values())
    labels = primary_labels(contest.policy.labels, predicted)
    return {name: output for name, output in outputs.items() if output.label in labels}


def _patients(output: Output, rows: np.ndarray, patient: np.ndarray) -> float:
    return smaller_class(output.y[rows & output.known], patient[rows & output.known])


def _auroc_gain(
    resamples: Resamples, own: Outputs, other: Outputs, rows: np.ndarray, *, with_leverage: bool = False
) -> Figure | None:
    """The mean over labels, each the mean over its classes. Those with too few patients here are left out."""
    sizes = {name: _patients(output, rows, resamples.patient) for name, output in own.items()}
    sizes = {name: size for name, size in sizes.items() if size >= SMALLEST_GROUP}
    if not sizes:
        return None
    classes = Counter(own[name].label for name in sizes)
    gain, leverage = np.zeros(resamples.counts.shape[1]), 0.0
    for name, size in sizes.items():
        output, weight = own[name], 1 / (classes[own[name].label] * len(classes))
        ours, theirs = (resamples.auroc(rows & output.known, output.y, o.raw) for o in (output, other[name]))
        gain += weight * (ours - theirs)
        leverage += weight / size
    return Figure.of(gain, min(sizes.values()), leverage * with_leverage)


def _reversals(resamples: Resamples, title: str, outputs: Outputs, alpha: float) -> Iterator[Check]:
    """If a label's coding is swapped everywhere, the gate's own labels would vouch for a reversed model."""
    for name, output in outputs.items():
        areas = resamples.auroc(output.known, output.y, output.raw)
        area = Figure.of(areas, _patients(output, output.known, resamples.patient))
        if area.interval(alpha / len(outputs))[1] < 0.5:
            finding = f"{title} has an AUROC of {area.value:.3f} on them, so they may be miscoded"
            yield Check(f"The gate's labels for {name}", Verdict.UNDECIDED, finding)


def _calibration(resamples: Resamples, output: Output) -> dict[str, Figure]:
    """Predicted less observed events, as a share of the rarer class.

    Unlike the calibration slope, the spread stays finite for a model that separates the classes.
    """
    known, patients = output.known, _patients(output, output.known, resamples.patient)
    rarer = resamples.total(known, output.y if output.y[known].mean() < 0.5 else ~output.y)
    excess = output.risk - output.y
    side = np.where(output.risk > output.risk[known].mean(), 1, -1)
    with np.errstate(divide="ignore", invalid="ignore"):
        errors = {
            "in the large": resamples.total(known, excess) / rarer,
            "in spread": resamples.total(known, excess * side) / rarer,
        }
    return {kind: Figure.of(error, patients, 1 / patients) for kind, error in errors.items()}


def _sensitivity(resamples: Resamples, name: str, output: Output, floor: float, level: float) -> Check:
    title = f"Sensitivity for {name}"
    if output.called is None:
        return Check(title, Verdict.UNDECIDED, "the model has no threshold")
    cases = effective_patients(resamples.patient[output.y])
    return above(title, Figure.of(resamples.mean(output.y, output.called), cases, 1 / cases), floor, level)


def _call_guards(
    resamples: Resamples, own: Output, other: Output, rows: np.ndarray, scope: str, margin: float
) -> Iterator[Guard]:
    """Two thresholds always trade a little of one for the other, so the whole margin is harmless."""
    if own.called is None or other.called is None:
        return
    gain = (own.called == own.y).astype(float) - (other.called == own.y)
    for metric, side in (("Sensitivity", own.y), ("Specificity", own.known & ~own.y)):
        yield Guard(f"{metric} {scope}", _mean(resamples, rows & side, gain), margin, harmless=margin)


def _brier_guard(resamples: Resamples, own: Output, other: Output, scope: str) -> Guard:
    """For an output whose calibration the requirements do not cover in full."""
    loss = (own.risk - own.y) ** 2 - (other.risk - own.y) ** 2
    return Guard(f"Brier score {scope}", _mean(resamples, own.known, loss), _BRIER_MARGIN, sign=-1)


def _mean(resamples: Resamples, rows: np.ndarray, values: np.ndarray) -> Figure | None:
    patients = effective_patients(resamples.patient[rows])
    return Figure.of(resamples.mean(rows, values), patients) if patients >= SMALLEST_GROUP else None
