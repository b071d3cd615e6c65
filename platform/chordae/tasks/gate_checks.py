"""One finding of the gate, and the two forms that a task's standalone checks take."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from chordae.evaluation.gate_bounds import GateEstimate
from chordae.evaluation.gate_verdict import Verdict
from chordae.report import formatting as text


@dataclass(frozen=True)
class GateCheck:
    """A requirement must be shown to hold. A guard holds unless it is shown to be broken."""

    name: str
    verdict: Verdict
    finding: str  # aggregates alone
    is_guard: bool = False
    value: float | None = None
    lower: float | None = None
    upper: float | None = None

    @classmethod
    def of(cls, name: str, verdict: Verdict, figure: GateEstimate, level: float, remark: str) -> Self:
        lower, upper = figure.interval(level)
        finding = f"{text.interval(figure.value, lower, upper, signed=True)}; {remark}"
        return cls(name, verdict, finding, False, figure.value, lower, upper)

    def __str__(self) -> str:
        return f"{self.name}: {self.finding}."


def verdict_of(checks: Iterable[GateCheck]) -> Verdict:
    return min((check.verdict for check in checks), key=list(Verdict).index)


def above(name: str, figure: GateEstimate, floor: float, level: float, lowest: float = 0) -> GateCheck:
    """For a figure from `lowest` to 1, such as a proportion."""
    lower, upper = figure.interval(level)
    verdict = Verdict.of(holds=lower > floor, fails=upper < floor)
    value, lower, upper = figure.value, max(lower, lowest), min(upper, 1)
    finding = f"{text.interval(value, lower, upper)}; must lie above {floor:g}"
    return GateCheck(name, verdict, finding, False, value, lower, upper)


def within(name: str, error: GateEstimate, tolerance: float, level: float) -> GateCheck:
    lower, upper = error.interval(level)
    verdict = Verdict.of(holds=max(-lower, upper) < tolerance, fails=max(lower, -upper) > tolerance)
    return GateCheck.of(name, verdict, error, level, f"must lie within ±{tolerance:g}")
