"""The section on paired comparisons, and its verdict."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import groupby

from chordae.evaluation.comparison import Contrast
from chordae.evaluation.difference import MOVER
from chordae.evaluation.significance import sign_test
from chordae.report import formatting as text
from chordae.report.blocks import Block, Paragraph, Section, Table
from chordae.report.charts import Forest, forest_chart

LEVEL = 0.05
TESTS = {
    "delong": "DeLong",
    "bootstrap": "Bootstrap",
    "mcnemar": "McNemar",
    "t": "Paired t",
    "jackknife": "Jackknife",
}
SPELT_OUT = 3  # comparisons; more are counted


def primary(contrasts: Sequence[Contrast]) -> list[Contrast]:
    """What a verdict rests on: the first test of each pair."""
    first: dict[tuple[str, str, str], Contrast] = {}
    for contrast in contrasts:
        if contrast.pair.in_verdict:
            first.setdefault((contrast.variant_a, contrast.variant_b, contrast.label), contrast)
    return list(first.values())


def contrast_summary(contrasts: Sequence[Contrast]) -> str:
    leading = primary(contrasts)
    if len(leading) <= SPELT_OUT:
        return " ".join(_sentence(contrast, corrected=len(leading) > 1) for contrast in leading)
    shown = [each for each in leading if each.p_holm < LEVEL]
    winners = Counter(each.variant_a if each.advantage > 0 else each.variant_b for each in shown)
    ahead = [f"{name} is ahead in {wins}" for name, wins in winners.items()]
    outcome = text.listing(ahead) if ahead else "none shows a difference"
    rest = " The others show no difference." if 0 < len(shown) < len(leading) else ""
    return f"Of {len(leading)} paired comparisons, after Holm’s correction, {outcome}.{rest}"


def contrast_figures(contrast: Contrast, *, marked: bool = False) -> list[str]:
    """A's, B's, and their difference with its interval."""
    digits = _digits(contrast)
    difference = text.estimate(contrast.difference, digits, signed=True, marked=marked)
    return [text.number(contrast.a, digits), text.number(contrast.b, digits), difference]


def _digits(contrast: Contrast) -> int:
    return max(contrast.definition.digits, 3)  # a difference is smaller than the figures themselves


def _sentence(contrast: Contrast, corrected: bool) -> str:
    a, b, difference = contrast.variant_a, contrast.variant_b, contrast.difference
    if not math.isfinite(contrast.p):
        return f"{a} and {b} cannot be tested on {contrast.label}: {difference.note}."
    p = text.p_value(contrast.p_holm)
    of_a, of_b, between = contrast_figures(contrast)
    evidence = (
        f"{contrast.definition.title} {of_a} against {of_b}, a difference of {between}, "
        f"{'Holm’s ' if corrected else ''}p {p.replace('<', '< ') if '<' in p else f'= {p}'}"
    )
    if contrast.p_holm < LEVEL:
        side = "ahead of" if contrast.advantage > 0 else "behind"
        return f"{a} is {side} {b} for {contrast.label}: {evidence}."
    sentence = f"No difference between {a} and {b} is shown for {contrast.label}: {evidence}."
    if math.isfinite(contrast.resolvable):
        smallest = text.number(contrast.resolvable, _digits(contrast))
        sentence += f" That is not equivalence: a difference under {smallest} could well be missed."
    return sentence


def contrast_section(title: str, contrasts: Sequence[Contrast]) -> Section:
    if not contrasts:
        return Section(title, [])
    rows, place = [], None
    # A difference is shown with one interval, that of its first test.
    contrasts = [next(tests) for _, tests in groupby(contrasts, lambda each: (each.pair, each.metric))]
    for each in contrasts:
        if place != (place := (each.variant_a, each.variant_b, each.label)):
            size = text.count(len(each.pair.a.patient), each.pair.row)
            rows.append([f"A: {each.variant_a}; B: {each.variant_b}; {each.label}; {size}"])
        tests = [text.p_value(each.p), text.p_value(each.p_holm), text.number(each.resolvable, _digits(each))]
        rows.append([each.definition.title, _test(each), *contrast_figures(each, marked=True), *tests])
    header = ["Metric", "Test", "A", "B", "A minus B", "p", "p, Holm", "Resolvable"]
    calls = " ".join(dict.fromkeys(each.pair.calls for each in contrasts if each.pair.calls))
    note = "Scores are raw. " * bool(calls) + (
        "Holm’s correction runs over every pair and label, for each metric and test on its own. Resolvable "
        "is the smallest true difference that these patients would show at 80% power, before correction. "
        "All tests keep a patient’s rows together. "
    )
    if any(any(each.pair.folds) for each in contrasts):
        note += (
            "Cross-validated scores are ranked within their folds, and the intervals and tests are widened "
            "for the folds’ shared training data. "
        )
    note += text.footnote((each.definition.title, each.difference) for each in contrasts)
    table = Table(header, rows, "Paired differences, with 95% intervals.", note, text_columns=2)
    about_calls = [Paragraph(f"McNemar’s tests compare calls. {calls}")] if calls else []
    return Section(title, [*_overview(primary(contrasts)), table, *about_calls])


def _test(contrast: Contrast) -> str:
    return "MOVER" if contrast.difference.method == MOVER else TESTS.get(contrast.test, contrast.test)


def _overview(leading: Sequence[Contrast]) -> list[Block]:
    alike = [
        each for each in leading if each.metric == leading[-1].metric and math.isfinite(each.difference.value)
    ]
    if len(alike) < 2:
        return []
    one_pair = len({(each.variant_a, each.variant_b) for each in alike}) == 1
    one_label = len({each.label for each in alike}) == 1
    names = [
        e.label if one_pair else f"{e.variant_a} − {e.variant_b}" + ("" if one_label else f": {e.label}")
        for e in alike
    ]
    forest = Forest(f"{alike[0].definition.title}, A minus B", [each.difference for each in alike], 0)
    caption = "Paired differences. The intervals are not corrected for their number."
    advantages = [round(each.advantage, 12) for each in alike]
    tally = Paragraph(
        f"{alike[0].variant_a} is ahead on {sum(value > 0 for value in advantages)} of {len(alike)} labels. "
        f"The exact sign test’s p-value is {text.p_value(sign_test(advantages))}; it takes the labels to be "
        "independent, so it overstates the evidence where they are related."
    )
    return [forest_chart(names, [forest], caption), *([tally] if one_pair else [])]
