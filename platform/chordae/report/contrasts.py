"""The section on paired comparisons, and its verdict."""

import math
from collections import Counter
from collections.abc import Sequence

from chordae.evaluation.comparison import Contrast, Pair
from chordae.evaluation.difference import MOVER
from chordae.evaluation.significance import sign_test
from chordae.report import formatting as text
from chordae.report.blocks import Block, Paragraph, Section, Table
from chordae.report.charts import Forest, forest_chart
from chordae.report.names import metric_name

LEVEL = 0.05
TESTS = {"delong": "DeLong", "bootstrap": "Bootstrap", "mcnemar": "McNemar", "t": "Paired t"}
SPELT_OUT = 3  # comparisons; more are counted


def primary(contrasts: Sequence[Contrast]) -> list[Contrast]:
    """What a verdict rests on: DeLong's test of the AUROCs; or accuracy, for calls; or Dice, for masks."""
    first: dict[tuple[str, str, str], Contrast] = {}
    for contrast in contrasts:
        if contrast.metric in ("auroc", "accuracy", "dice"):
            first.setdefault((contrast.variant_a, contrast.variant_b, contrast.label), contrast)
    return list(first.values())


def contrast_summary(contrasts: Sequence[Contrast]) -> str:
    leading = primary(contrasts)
    if len(leading) <= SPELT_OUT:
        return " ".join(_sentence(contrast, corrected=len(leading) > 1) for contrast in leading)
    shown = [each for each in leading if each.p_holm < LEVEL]
    winners = Counter(each.variant_a if each.difference.value > 0 else each.variant_b for each in shown)
    ahead = [f"{name} is ahead in {wins}" for name, wins in winners.items()]
    outcome = text.listing(ahead) if ahead else "none shows a difference"
    rest = " The others show no difference." if 0 < len(shown) < len(leading) else ""
    return f"Of {len(leading)} paired comparisons, after Holm’s correction, {outcome}.{rest}"


def _sentence(contrast: Contrast, corrected: bool) -> str:
    a, b, difference = contrast.variant_a, contrast.variant_b, contrast.difference
    if not math.isfinite(contrast.p):
        return f"{a} and {b} cannot be tested on {contrast.label}: {difference.note}."
    p = text.p_value(contrast.p_holm)
    evidence = (
        f"{metric_name(contrast.metric)} {text.number(contrast.a)} against "
        f"{text.number(contrast.b)}, a difference "
        f"of {text.estimate(difference, signed=True, marked=False)}, "
        f"{'Holm’s ' if corrected else ''}p {p.replace('<', '< ') if '<' in p else f'= {p}'}"
    )
    label = "" if contrast.metric == "dice" else f" for {contrast.label}"
    if contrast.p_holm < LEVEL:
        return f"{a} is {'ahead of' if difference.value > 0 else 'behind'} {b}{label}: {evidence}."
    sentence = f"No difference between {a} and {b} is shown{label}: {evidence}."
    if math.isfinite(contrast.resolvable):
        sentence += (
            " That is not equivalence: a difference under "
            f"{text.number(contrast.resolvable)} could well be missed."
        )
    return sentence


def contrast_section(title: str, pairs: Sequence[Pair], contrasts: Sequence[Contrast]) -> Section:
    """Contrasts of masks come without `pairs`."""
    if not contrasts:
        return Section(title, [])
    rows, place = [], None
    # A difference is shown with one interval, and the verdict's is DeLong's.
    contrasts = [each for each in contrasts if (each.metric, each.test) != ("auroc", "bootstrap")]
    for each in contrasts:
        if place != (place := (each.variant_a, each.variant_b, each.label)):
            rows.append(
                [
                    f"A: {each.variant_a}; B: {each.variant_b}; {each.label}; "
                    f"{text.count(each.n, 'examination' if pairs else 'frame')}"
                ]
            )
        figures = [text.number(each.a), text.number(each.b), text.estimate(each.difference, signed=True)]
        tests = [text.p_value(each.p), text.p_value(each.p_holm), text.number(each.resolvable)]
        rows.append([metric_name(each.metric), _test(each), *figures, *tests])
    header = ["Metric", "Test", "A", "B", "A minus B", "p", "p, Holm", "Resolvable"]
    note = (
        "Scores are raw. " * bool(pairs) + "Holm’s correction runs over every pair and "
        "label, for each metric and test on its own. "
        "Resolvable is the smallest true difference that these patients "
        "would show at 80% power, before correction. "
        "All tests keep a patient’s rows together. "
    ) + text.footnote((metric_name(each.metric), each.difference) for each in contrasts)
    calls = " ".join(dict.fromkeys(pair.calls for pair in pairs if pair.calls))
    table = Table(header, rows, "Paired differences, with 95% intervals.", note, text_columns=2)
    about_calls = [Paragraph(f"McNemar’s tests compare calls. {calls}")] if pairs else []
    return Section(title, [*_overview(primary(contrasts)), table, *about_calls])


def _test(contrast: Contrast) -> str:
    return "MOVER" if contrast.difference.method == MOVER else TESTS[contrast.test]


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
    forest = Forest(f"{metric_name(alike[0].metric)}, A minus B", [each.difference for each in alike], 0)
    blocks: list[Block] = [
        forest_chart(names, [forest], "Paired differences. The intervals are not corrected for their number.")
    ]
    if one_pair:
        differences = [round(each.difference.value, 12) for each in alike]
        blocks.append(
            Paragraph(
                f"{alike[0].variant_a} is ahead on "
                f"{sum(value > 0 for value in differences)} of {len(alike)} labels. The exact "
                f"sign test’s p-value is {text.p_value(sign_test(differences))}; it takes the labels "
                "to be independent, so it overstates the evidence where they are related."
            )
        )
    return blocks
