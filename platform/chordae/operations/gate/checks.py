"""Every check of a challenger, from the measures and standalone checks that its targets' tasks give."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from chordae.core.errors import InputError, first_few
from chordae.evaluation.gate_bounds import GateEstimate
from chordae.evaluation.gate_verdict import Verdict
from chordae.evaluation.metric import HIGHER
from chordae.evaluation.subgroups import SMALLEST_GROUP
from chordae.tasks.gate import Evidence, Gate, Measure, Role
from chordae.tasks.gate_checks import GateCheck
from chordae.tasks.task import Target

TOO_FEW = "Too few to pass"
_Measures = Sequence[tuple[Target, Measure]]


@dataclass(frozen=True)
class _Guard:
    name: str
    measure: Measure
    difference: GateEstimate | None  # None where too few patients allow one


def unmet_preconditions(evidence: Evidence) -> Iterator[str]:
    """Why a look would be wasted."""
    targets = evidence.challenger.targets
    predicted = [target.name for target in targets]
    if unknown := [label for label in evidence.params.labels if label not in predicted]:
        raise InputError(
            f"gate.labels: the model predicts {first_few(predicted, 20)}, and not {unknown[0]!r}."
        )
    for title, comparator in evidence.comparators.items():
        if set(comparator.targets) != set(targets):
            yield f"{title} predicts other labels or classes"
    for target in filter(evidence.is_primary, targets):
        yield from Gate.of(target).unmet_preconditions(evidence)


def run_checks(evidence: Evidence, level: float) -> list[GateCheck]:
    """The requirements, each one-sided at `level`, and then the guards. Every precondition must be met."""
    gates = [Gate.of(target) for target in evidence.challenger.targets]
    primary_gates = [gate for gate in gates if evidence.is_primary(gate.target)]
    everyone, alpha = np.ones(len(evidence.challenger.rows), bool), evidence.params.alpha
    required: list[GateCheck] = []
    guards: list[_Guard] = []
    for title, comparator in evidence.comparators.items():
        measures = [(gate.target, each) for gate in gates for each in gate.measures(evidence, comparator)]
        means = _primary_means(evidence, measures)
        for name, members in means.items():
            difference = _mean_difference(members, everyone, with_leverage=True)
            assert difference, "unmet_preconditions() should have found too few patients"
            required += _non_inferiority(f"{name} against {title}", members[0][1], difference, level)
        outputs = {measure.output for members in means.values() for _, measure in members}
        for gate in primary_gates:
            required += gate.label_checks(evidence, title, alpha / len(outputs))
        guards += [
            _Guard(f"{name} against {title}", members[0][1], _mean_difference(members, rows))
            for name, members, rows in _guarded(evidence, measures, means, everyone)
        ]
    for gate in primary_gates:
        required += gate.standalone_checks(evidence, level)
    return list(dict.fromkeys(required)) + _guard_checks(guards, alpha)


def _primary_means(evidence: Evidence, measures: _Measures) -> dict[str, _Measures]:
    """The measures that are averaged, by the name of their mean."""
    by_metric: dict[str, list[tuple[Target, Measure]]] = {}
    for target, measure in measures:
        if measure.role is Role.PRIMARY and evidence.is_primary(target):
            name = measure.metric if measure.averaged else f"{measure.metric} for {measure.output}"
            by_metric.setdefault(name, []).append((target, measure))
    return {"Mean " * (len(members) > 1) + metric: members for metric, members in by_metric.items()}


def _guarded(
    evidence: Evidence, measures: _Measures, means: dict[str, _Measures], everyone: np.ndarray
) -> Iterator[tuple[str, _Measures, np.ndarray]]:
    """Each guard's name, the measures that it averages, and its rows."""
    subgroups = list(_subgroups(evidence))
    for target, measure in measures:
        if measure.role is not Role.SUBGROUP_GUARD and [(target, measure)] not in means.values():
            yield f"{measure.metric} for {measure.output}", [(target, measure)], everyone
    for name, members in means.items():
        for where, rows in subgroups:
            yield name + where, members, rows
    for where, rows in [("", everyone), *subgroups]:
        for target, measure in measures:
            if measure.role is Role.SUBGROUP_GUARD and (not where or evidence.is_primary(target)):
                yield f"{measure.metric} for {measure.output}{where}", [(target, measure)], rows


def _subgroups(evidence: Evidence) -> Iterator[tuple[str, np.ndarray]]:
    """Each one's words in the name of a check, and its rows."""
    for column, levels in evidence.groups.items():
        if levels.nunique() > 1:
            for level in levels.sort_values().unique():
                rows = (levels == level).to_numpy()
                # A level that few patients have could name them.
                is_rare = evidence.challenger.rows["patient_id"][rows].nunique() < SMALLEST_GROUP
                yield f" where {column} is {'a rare level' if is_rare else level}", rows


def _mean_difference(
    members: _Measures, rows: np.ndarray, *, with_leverage: bool = False
) -> GateEstimate | None:
    """The mean over targets, each the mean over its outputs. Those with too few patients are left out."""
    found = [(target, each, result) for target, each in members if (result := each.difference(rows))]
    if not found:
        return None
    outputs = Counter(target for target, _, _ in found)
    mean, leverage = np.zeros(1), 0.0
    for target, measure, difference in found:
        weight = 1 / (outputs[target] * len(outputs))
        mean = mean + weight * difference.values
        leverage += weight * measure.max_patient_difference / difference.patients
    return GateEstimate.of(
        mean, min(difference.patients for *_, difference in found), leverage * with_leverage
    )


def _non_inferiority(
    name: str, measure: Measure, difference: GateEstimate, level: float
) -> Iterator[GateCheck]:
    """Refused only if it also is significantly worse. Otherwise more patients may yet settle it."""
    margin = measure.margin
    worst, best = sorted(measure.direction * bound for bound in difference.interval(level))
    needed = f"above −{margin:g}" if measure.direction == HIGHER else f"below +{margin:g}"
    verdict = Verdict.of(holds=worst > -margin, fails=best < 0)
    yield GateCheck.of(name, verdict, difference, level, f"must lie {needed}")
    # Where not even a flawless copy could pass, the gate can only refuse, and that spends no look.
    if (times := replace(difference, value=0, standard_error=0).interval(level)[1] / margin) >= 1:
        finding = f"to pass at this margin and look takes at least {times:.1f} times as many gate patients"
        yield GateCheck(TOO_FEW, Verdict.UNDECIDED, finding)


def _guard_checks(guards: Sequence[_Guard], alpha: float) -> list[GateCheck]:
    """Bonferroni over the guards. Looks are not counted, since that would make it easier to pass."""
    assessed = [(guard.name, guard.measure, guard.difference) for guard in guards if guard.difference]
    checks = []
    for name, measure, difference in assessed:
        level = alpha / len(assessed)
        best = max(measure.direction * bound for bound in difference.interval(level))
        broken = measure.direction * difference.value < -measure.margin and best < -measure.harmless
        verdict, remark = (Verdict.REFUSED, "") if broken else (Verdict.PASSED, "not ")
        checks.append(GateCheck.of(name, verdict, difference, level, f"{remark}clearly worse"))
    unassessed = (guard.name for guard in guards if not guard.difference)
    checks += [GateCheck(name, Verdict.PASSED, "too few patients to assess") for name in unassessed]
    return [replace(check, is_guard=True) for check in checks]
