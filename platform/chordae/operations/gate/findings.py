"""The gate's checks for a reader: the gravest first, and guards that held in one line."""

import re
from collections.abc import Mapping, Sequence

from chordae.evaluation.gate_verdict import Verdict
from chordae.report.safe_names import safe_name
from chordae.tasks.gate_checks import GateCheck, verdict_of
from chordae.tracking.decisions.version_pages import escape_markdown

_MOST_REASONS = 8
_COMPARATOR = re.compile(" against the (champion|reference)$")
_LONGEST_TABLE = 3000  # characters, which leaves room in a version's description


def reasons(checks: Sequence[GateCheck]) -> str:
    """What stood in the way or, if nothing did, the figures that were required."""
    passed = verdict_of(checks) == Verdict.PASSED
    shown = [
        check
        for check in _ordered(checks)
        if (check.value is not None if passed else check.verdict != Verdict.PASSED)
    ]
    rest = len(shown) - _MOST_REASONS
    return "\n".join([*map(str, shown[:_MOST_REASONS]), *[f"And {rest} more."] * (rest > 0)])


def table(checks: Sequence[GateCheck], versions: Mapping[str, int]) -> str:
    who = "; ".join(f"{title} is version {number}" for title, number in versions.items())
    lines = [f"{who.capitalize()}.", "", "| Check | Result | Finding |", "|---|---|---|"]
    for check in _ordered(checks):
        result = check.verdict if check.verdict == Verdict.PASSED else f"**{check.verdict}**"
        # MLflow gives cells no padding.
        lines.append(
            f"| {escape_markdown(check.name)}&emsp; | {result}&emsp; | {escape_markdown(check.finding)} |"
        )
        if sum(map(len, lines)) > _LONGEST_TABLE:
            lines[-1] = "| The rest | | see decision.json in the gate's run |"
            break
    return "\n".join(lines)


def metrics(checks: Sequence[GateCheck]) -> dict[str, float]:
    """Named as MLflow allows, so that it can chart each from week to week."""
    return {
        _metric_name(check) + suffix: value
        for check in checks
        for suffix, value in (("", check.value), ("_lower", check.lower), ("_upper", check.upper))
        if value is not None and not check.is_guard
    }


def _metric_name(check: GateCheck) -> str:
    """What follows "for" is a user's label, which must not be taken for another."""
    question, _, label = check.name.partition(" for ")
    if against := _COMPARATOR.search(label):
        question, label = question + against[0], label[: against.start()]
    stem = re.sub(r"[^a-z0-9]+", "_", question.lower()).strip("_")
    return f"{stem}_for_{safe_name(label)}" if label else stem


def _ordered(checks: Sequence[GateCheck]) -> list[GateCheck]:
    held = [check for check in checks if check.is_guard and check.verdict == Verdict.PASSED]
    shown = [check for check in checks if not check.is_guard or check.verdict != Verdict.PASSED]
    if held:
        unassessed = sum(check.value is None for check in held)
        finding = f"{len(held) - unassessed} not clearly worse; {unassessed} too small to assess"
        shown.append(GateCheck("Subgroups and other guards", Verdict.PASSED, finding))
    return sorted(shown, key=lambda check: list(Verdict).index(check.verdict))
