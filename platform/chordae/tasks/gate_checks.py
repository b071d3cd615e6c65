"""A requirement must be shown to hold. A guard holds unless it is shown to be broken."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from chordae.evaluation.gate_bounds import Figure
from chordae.evaluation.gate_verdict import Verdict
from chordae.report import formatting as text

TOO_FEW = "Too few to pass"


@dataclass(frozen=True)
class Check:
    name: str
    verdict: Verdict
    finding: str  # aggregates alone
    is_guard: bool = False
    value: float | None = None
    lower: float | None = None
    upper: float | None = None

    def __str__(self) -> str:
        return f"{self.name}: {self.finding}."


@dataclass(frozen=True)
class Guard:
    """Broken by a loss of over `margin`, if the interval also excludes any loss of `harmless` or less."""

    name: str
    difference: Figure | None  # None where too few patients allow one
    margin: float
    harmless: float = 0
    sign: int = 1  # -1 where lower is better


def verdict_of(checks: Iterable[Check]) -> Verdict:
    return min((check.verdict for check in checks), key=list(Verdict).index)


def non_inferior(name: str, difference: Figure, margin: float, level: float, sign: int = 1) -> Check:
    """Refused only if it also is significantly worse. Otherwise more patients may yet settle it."""
    worst, best = sorted(sign * bound for bound in difference.interval(level))
    verdict = Verdict.PASSED if worst > -margin else Verdict.REFUSED if best < 0 else Verdict.UNDECIDED
    needed = f"above −{margin:g}" if sign > 0 else f"below +{margin:g}"
    return _check(name, verdict, difference, level, f"must lie {needed}")


def out_of_reach(difference: Figure, margin: float, level: float) -> list[Check]:
    """Where not even a flawless copy could pass, the gate can only refuse, and that spends no look."""
    shortfall = replace(difference, value=0, standard_error=0).interval(level)[1] / margin
    finding = f"to pass at this margin and look takes at least {shortfall:.1f} times as many gate patients"
    return [Check(TOO_FEW, Verdict.UNDECIDED, finding)] if shortfall >= 1 else []


def above(name: str, proportion: Figure, floor: float, level: float) -> Check:
    lower, upper = proportion.interval(level)
    verdict = Verdict.PASSED if lower > floor else Verdict.REFUSED if upper < floor else Verdict.UNDECIDED
    value, lower, upper = proportion.value, max(lower, 0), min(upper, 1)
    finding = f"{text.interval(value, lower, upper)}; must lie above {floor:g}"
    return Check(name, verdict, finding, False, value, lower, upper)


def within(name: str, error: Figure, tolerance: float, level: float) -> Check:
    lower, upper = error.interval(level)
    inside, outside = max(-lower, upper) < tolerance, max(lower, -upper) > tolerance
    verdict = Verdict.PASSED if inside else Verdict.REFUSED if outside else Verdict.UNDECIDED
    return _check(name, verdict, error, level, f"must lie within ±{tolerance:g}")


def guarded(guards: Sequence[Guard], alpha: float) -> list[Check]:
    """Bonferroni over the guards. Looks are not counted, since that would make it easier to pass."""
    assessed = [(guard, guard.difference) for guard in guards if guard.difference]
    checks = []
    for guard, difference in assessed:
        level = alpha / len(assessed)
        best = max(guard.sign * bound for bound in difference.interval(level))
        broken = guard.sign * difference.value < -guard.margin and best < -guard.harmless
        verdict, remark = (Verdict.REFUSED, "") if broken else (Verdict.PASSED, "not ")
        checks.append(_check(guard.name, verdict, difference, level, f"{remark}clearly worse", is_guard=True))
    unassessed = (guard.name for guard in guards if not guard.difference)
    return checks + [Check(name, Verdict.PASSED, "too few patients to assess", True) for name in unassessed]


def _check(
    name: str, verdict: Verdict, figure: Figure, level: float, remark: str, *, is_guard: bool = False
) -> Check:
    lower, upper = figure.interval(level)
    finding = f"{text.interval(figure.value, lower, upper, signed=True)}; {remark}"
    return Check(name, verdict, finding, is_guard, figure.value, lower, upper)
