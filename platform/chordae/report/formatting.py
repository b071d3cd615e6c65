"""Figures as text, the same way in every table."""

import math
from collections.abc import Iterable

from chordae.evaluation.estimate import PERCENTILE, Estimate

ABSENT = "–"
MARK = "†"
USUAL_METHODS = ("", PERCENTILE, "DeLong", "Wald", "jackknife", "Wilson")


def number(value: float, digits: int = 3, *, signed: bool = False) -> str:
    if not math.isfinite(value):
        return ABSENT
    return f"{value:{'+' if signed else ''}z,.{digits}f}".replace("-", "−")


def percent(value: float, digits: int = 1) -> str:
    return f"{number(100 * value, digits)}%" if math.isfinite(value) else ABSENT


def count(value: int | None, noun: str = "") -> str:
    if value is None:
        return ABSENT
    return f"{value:,} {noun}{'' if value == 1 else 's'}" if noun else f"{value:,}"


def share(part: int, whole: int) -> str:
    return f"{count(part)} ({percent(part / whole)})" if whole else ABSENT


def p_value(p: float) -> str:
    if not math.isfinite(p):
        return ABSENT
    return "<1e-15" if p < 1e-15 else f"{p:.1e}".replace("e-0", "e-") if p < 0.001 else f"{p:#.2g}"


def interval(value: float, lower: float, upper: float, digits: int = 3, *, signed: bool = False) -> str:
    """`0.841 (0.801 to 0.882)`, with as many more digits as it takes to tell the bounds apart."""
    if not (math.isfinite(value) and lower < upper):
        return number(value, digits, signed=signed)
    while digits < 12 and number(lower, digits) == number(upper, digits):
        digits += 1
    value_text, lower_text, upper_text = (
        number(each, digits, signed=signed) for each in (value, lower, upper)
    )
    return f"{value_text} ({lower_text} to {upper_text})"


def estimate(figure: Estimate, digits: int = 3, *, signed: bool = False, marked: bool = True) -> str:
    """With its interval, marked if that is a small-sample one, which `footnote` then names."""
    text = interval(figure.value, figure.lower, figure.upper, digits, signed=signed)
    return text + MARK if marked and figure.method not in USUAL_METHODS else text


def footnote(figures: Iterable[tuple[str, Estimate]]) -> str:
    """Names the small-sample intervals among figures given with their headings, and says what is withheld."""
    methods: dict[str, dict[str, None]] = {}
    reasons: dict[str, dict[str, None]] = {}
    for heading, figure in figures:
        if figure.method not in USUAL_METHODS:
            methods.setdefault(figure.method, {})[heading] = None
        if figure.note:
            reasons.setdefault(figure.note, {})[heading] = None
    named = "; ".join(f"{method} ({', '.join(headings)})" for method, headings in methods.items())
    sentences = [f"{MARK} Small-sample interval: {named}."] if methods else []
    return " ".join(sentences + [f"{listing(headings)}: {reason}." for reason, headings in reasons.items()])


def listing(items: Iterable[str], conjunction: str = "and") -> str:
    *others, last = items
    return f"{', '.join(others)} {conjunction} {last}" if others else last
