"""The sections on discrimination, calibration, utility and subgroups."""

from collections.abc import Mapping

from chordae.evaluation.recalibration import RAW
from chordae.evaluation.results import Curves, Evaluation, Group, Result
from chordae.report import formatting as text
from chordae.report.blocks import Block, Paragraph, Section, Table
from chordae.report.charts import decision_chart, reliability_chart, roc_chart
from chordae.report.metric_table import Row, metric_table
from chordae.report.names import CALIBRATIONS, split_name
from chordae.report.sentences import class_sentences, recalibration_sentences, threshold_sentences
from chordae.report.style import PALETTE
from chordae.report.subgroups import subgroup_section
from chordae.tasks.binary.metrics import OF_RISKS, specificity_name


def performance_sections(evaluation: Evaluation) -> list[Section]:
    parts = (_discrimination, _classes, _threshold, _calibration, _utility, subgroup_section)
    return [part(evaluation) for part in parts]


def _rows(evaluation: Evaluation, results: Mapping[Group, Result]) -> list[Row]:
    """Named by what tells them apart, under a heading a split."""
    several_variants = len({group.variant for group in results}) > 1
    several_labels = len({group.label for group in results}) > 1
    rows = []
    for group, result in results.items():
        name = (
            group.label
            if not several_variants
            else f"{group.variant}: {group.label}"
            if several_labels
            else group.variant
        )
        heading = split_name(evaluation, group.split).capitalize() if len(evaluation.splits) > 1 else ""
        rows.append(Row(heading, name, result))
    return rows


def _panels(evaluation: Evaluation) -> dict[str, Group]:
    """A panel a label in the leading split or, for one label, a panel a split."""
    if len(evaluation.leading) > 1:
        groups = {group.label: group for group in evaluation.leading}
    else:
        whole = evaluation.whole(evaluation.variants[0])
        groups = {
            split_name(evaluation, group.split).capitalize() if len(whole) > 1 else group.label: group
            for group in whole
        }
    return {title: group for title, group in groups.items() if group in evaluation.curves}


def _curves(evaluation: Evaluation) -> dict[str, Curves]:
    return {title: evaluation.curves[group] for title, group in _panels(evaluation).items()}


def _scope(evaluation: Evaluation) -> str:
    """What the charts show, where that is less than the tables do."""
    parts = [f"variant {evaluation.variants[0]}"] if len(evaluation.variants) > 1 else []
    if len(evaluation.leading) > 1 and len(evaluation.splits) > 1:
        parts.append(f"{evaluation.splits[0]} split")
    return f" ({', '.join(parts)})" if parts else ""


def _discrimination(evaluation: Evaluation) -> Section:
    metrics = ["auroc", "auprc", "auprc_normalised", specificity_name(evaluation.plan.sensitivity)]
    note = (
        "Normalised AUPRC is 0 by chance and 1 at best. The specificity's threshold is found anew in these "
        "rows and in each resample, so it describes the ROC curve, not a threshold fixed beforehand."
    )
    rows = _rows(evaluation, evaluation.whole())
    blocks: list[Block] = [metric_table(rows, metrics, "How well the scores rank, with 95% intervals.", note)]
    shown = evaluation.variants[: len(PALETTE)]
    curves = {
        title: {
            v: evaluation.curves[key]
            for v in shown
            if (key := Group(v, group.split, group.label)) in evaluation.curves
        }
        for title, group in _panels(evaluation).items()
    }
    if curves:
        split = (
            f" in the {evaluation.splits[0]} split"
            if len(evaluation.leading) > 1 < len(evaluation.splits)
            else ""
        )
        first = f", for the first {len(shown)} variants" if shown != evaluation.variants else ""
        blocks.append(roc_chart(curves, f"ROC curves{split}{first}. The diagonal is chance."))
    return Section("Discrimination", blocks)


def _classes(evaluation: Evaluation) -> Section:
    if not evaluation.confusion:
        return Section("Classes", [])
    rows = _rows(evaluation, {group: evaluation.results[group] for group in evaluation.confusion})
    blocks: list[Block] = [
        metric_table(rows, ["accuracy", "macro_f1"], " ".join(class_sentences(evaluation)))
    ]
    for group, matrix in evaluation.confusion.items():
        if (group.variant, group.split) == (evaluation.variants[0], evaluation.splits[0]):
            cells = [[truth, *map(text.count, counts)] for truth, counts in matrix.iterrows()]
            header = ["True class", *(f"Called {name}" for name in matrix.columns)]
            blocks.append(Table(header, cells, f"Confusion matrix of {group.label}{_scope(evaluation)}."))
    return Section("Classes", blocks)


def _threshold(evaluation: Evaluation) -> Section:
    called = {
        group: result for group, result in evaluation.whole().items() if (RAW, "f1") in result.estimates
    }
    if not called:
        advice = (
            "No threshold was fixed beforehand, so no call is scored. Give one "
            "with --threshold, or include development rows."
        )
        return Section("At the threshold", [Paragraph(advice)])
    metrics = ["sensitivity", "specificity", "ppv", "npv", "f1", "accuracy"]
    table = metric_table(
        _rows(evaluation, called),
        metrics,
        "Calls at the fixed threshold.",
        "PPV, NPV, F1 and accuracy hold only at this cohort's prevalence.",
    )
    return Section("At the threshold", [Paragraph(" ".join(threshold_sentences(evaluation))), table])


def _calibration(evaluation: Evaluation) -> Section:
    rows = [
        Row(", ".join(filter(None, (row.heading, row.name))), CALIBRATIONS[name], row.result, name)
        for row in _rows(evaluation, evaluation.whole(evaluation.variants[0]))
        for name in row.result.calibrations
    ]
    note = (
        "At best, observed minus predicted (calibration-in-the-large) is 0 "
        "and the slope is 1. Brier skill under "
        "0 is worse than giving everyone the prevalence. Noise alone raises the ECE, so it has no interval."
    )
    variant = f" of the variant {evaluation.variants[0]}" if len(evaluation.variants) > 1 else ""
    sentences = recalibration_sentences(evaluation)
    blocks: list[Block] = [Paragraph(" ".join(sentences))] if sentences else []
    blocks.append(metric_table(rows, OF_RISKS, f"Calibration{variant}.", note, counts=False))
    if curves := _curves(evaluation):
        caption = (
            f"Reliability in quantile bins{_scope(evaluation)}, with 95% intervals. The diagonal is ideal."
        )
        blocks.append(reliability_chart(curves, caption))
    return Section("Calibration", blocks)


def _utility(evaluation: Evaluation) -> Section:
    if not (curves := _curves(evaluation)):
        return Section("Clinical utility", [])
    caption = (
        f"Decision curves{_scope(evaluation)}. A model helps where it lies "
        "above both referring everyone and zero."
    )
    rows: list[list[str]] = []
    for title, curve in curves.items():
        found = curve.capacity
        rows += [[title]] if len(curves) > 1 else []
        rows.append(["Yield: share of cases found", *map(text.percent, found["yield"])])
        rows.append(["PPV among those referred", *map(text.percent, found["ppv"])])
        rows.append(["Enrichment over chance", *(f"{text.number(each, 2)}×" for each in found["enrichment"])])
    header = ["Share referred", *(text.percent(share, 0) for share in found["capacity"])]
    note = "Point estimates. Ties at the cut are shared evenly."
    table = Table(
        header, rows, f"Referring those ranked highest, under a fixed capacity{_scope(evaluation)}.", note
    )
    return Section("Clinical utility", [decision_chart(curves, caption), table])
