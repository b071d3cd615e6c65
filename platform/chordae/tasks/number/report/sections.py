"""The sections on a number's error, agreement, prediction intervals and cut-offs."""

from dataclasses import replace

from chordae.report.blocks import Block, Paragraph, Section, Table
from chordae.report.metric_table import metric_table
from chordae.tasks.binary.report.charts import roc_chart
from chordae.tasks.evaluation import Evaluation
from chordae.tasks.number.metrics import AGREEMENT, ASSOCIATION, ERROR, INTERVALS
from chordae.tasks.number.report import methods_text
from chordae.tasks.number.report.charts import agreement_chart
from chordae.tasks.report import split_rows

CUT_OFFS = "Cut-offs"


def numbers_and_cut_offs(evaluation: Evaluation) -> tuple[Evaluation, Evaluation]:
    labels, results = evaluation.predictions.names, evaluation.results
    numbers = {group: result for group, result in results.items() if group.label in labels}
    cut_offs = {group: result for group, result in results.items() if group not in numbers}
    return replace(evaluation, results=numbers), replace(evaluation, results=cut_offs)


def error(numbers: Evaluation) -> Section:
    note = (
        f"{' '.join(numbers.notes(ERROR))} A negative difference favours the model. R² is 1 at best, and 0 "
        "for these rows’ own mean."
    )
    return Section(ERROR, [_table(numbers, ERROR, "Errors, in the label’s unit, with 95% intervals.", note)])


def agreement(numbers: Evaluation) -> Section:
    scope = [f"variant {numbers.variants[0]}"] * (len(numbers.variants) > 1)
    scope += [f"{numbers.splits[0]} split"] * (len(numbers.splits) > 1)
    blocks: list[Block] = [
        agreement_chart(result, ", ".join([group.label, *scope]))
        for group, result in numbers.leading.items()
        if result.tables
    ]
    of_errors = (
        "The bias is the mean of estimate minus truth. The limits of agreement lie 1.96 standard deviations "
        "to either side, and hold 95% of errors if those are normal. The slope is that of the truth on the "
        "estimate: under 1, estimates are too extreme, and over 1, too close together."
    )
    of_correlations = (
        "Pearson’s and Spearman’s coefficients ignore a bias or a wrong scale. The intraclass correlation "
        "(ICC: two-way, absolute agreement, single measurement) and Lin’s concordance (CCC) count both. All "
        "four rise with the spread of the cohort, so compare them only on the same patients."
    )
    blocks.append(_table(numbers, AGREEMENT, "Agreement with the truth.", of_errors))
    return Section(AGREEMENT, [*blocks, _table(numbers, ASSOCIATION, "Correlations.", of_correlations)])


def intervals(numbers: Evaluation) -> Section:
    if not numbers.reported(INTERVALS):
        return Section(INTERVALS, [])
    note = "The promise is for the cohort as a whole. Any one subgroup, or range of values, can have less."
    table = _table(numbers, INTERVALS, "How often the truth lies within the interval.", note)
    return Section(INTERVALS, [Paragraph(methods_text.interval_sentences(numbers)), table])


def at_cut_offs(cut_offs: Evaluation) -> Section:
    if not cut_offs.results:
        return Section(CUT_OFFS, [])
    names = ["auroc", "sensitivity", "specificity", "ppv", "npv"]
    note = "PPV and NPV hold only at this cohort’s prevalence."
    table = metric_table(
        split_rows(cut_offs, cut_offs.whole()), names, "Each cut-off as a binary label.", note
    )
    curves = {group.label: {group.variant: each} for group, each in cut_offs.leading.items() if each.tables}
    split = f" in the {cut_offs.splits[0]} split" * (len(cut_offs.splits) > 1)
    charts = (
        [roc_chart(curves, f"ROC curves of the estimate{split}. The diagonal is chance.")] if curves else []
    )
    return Section(CUT_OFFS, [Paragraph(methods_text.AT_CUT_OFFS), table, *charts])


def _table(numbers: Evaluation, section: str, caption: str, note: str) -> Table:
    return metric_table(split_rows(numbers, numbers.whole()), numbers.reported(section), caption, note)
