"""The sections on discrimination, the threshold, calibration and clinical utility."""

from chordae.evaluation.recalibration import CALIBRATIONS, RAW
from chordae.evaluation.results import Group, Result
from chordae.report import formatting as text
from chordae.report.blocks import Block, Paragraph, Section, Table
from chordae.report.metric_table import Row, metric_table
from chordae.report.style import PALETTE
from chordae.tasks.binary.metric_types import AT_THRESHOLD, CALIBRATION, DISCRIMINATION
from chordae.tasks.binary.report.charts import decision_chart, reliability_chart, roc_chart
from chordae.tasks.binary.report.methods_text import recalibration_sentences, threshold_sentences
from chordae.tasks.binary.sample import CAPACITY
from chordae.tasks.evaluation import Evaluation
from chordae.tasks.report import split_rows


def discrimination(evaluation: Evaluation) -> Section:
    note = (
        "Normalised AUPRC is 0 by chance and 1 at best. The specificity's threshold is found anew in these "
        "rows and in each resample, so it describes the ROC curve, not a threshold fixed beforehand."
    )
    rows, metrics = split_rows(evaluation, evaluation.whole()), evaluation.reported(DISCRIMINATION)
    blocks: list[Block] = [metric_table(rows, metrics, "How well the scores rank, with 95% intervals.", note)]
    shown = evaluation.variants[: len(PALETTE)]
    curves = {
        title: {
            variant: result
            for variant in shown
            if (result := evaluation.results.get(Group(variant, group.split, group.label))) and result.tables
        }
        for title, group in _panels(evaluation).items()
    }
    if curves:
        split = f" in the {evaluation.splits[0]} split" if _shows_one_split(evaluation) else ""
        first = f", for the first {len(shown)} variants" if shown != evaluation.variants else ""
        blocks.append(roc_chart(curves, f"ROC curves{split}{first}. The diagonal is chance."))
    return Section(DISCRIMINATION, blocks)


def at_threshold(evaluation: Evaluation) -> Section:
    called = {group: r for group, r in evaluation.whole().items() if (RAW, "f1") in r.estimates}
    if not called:
        other = (
            "each fold’s calls as call_<label>" if evaluation.model.is_cross_validated else "development rows"
        )
        advice = f"Give one with --threshold, or include {other}."
        return Section(AT_THRESHOLD, [Paragraph(f"No threshold was fixed, so no call is scored. {advice}")])
    rows, metrics = split_rows(evaluation, called), evaluation.reported(AT_THRESHOLD)
    note = "PPV, NPV, F1 and accuracy hold only at this cohort's prevalence."
    table = metric_table(rows, metrics, "Calls at the fixed threshold.", note)
    return Section(AT_THRESHOLD, [Paragraph(" ".join(threshold_sentences(evaluation))), table])


def calibration(evaluation: Evaluation) -> Section:
    rows = [
        Row(", ".join(filter(None, (row.heading, row.name))), CALIBRATIONS[name], row.result, name)
        for row in split_rows(evaluation, evaluation.whole(evaluation.variants[0]))
        for name in row.result.calibrations
    ]
    note = (
        "At best, observed minus predicted (calibration-in-the-large) is 0 and the slope is 1. A Brier skill "
        "under 0 is worse than giving everyone the prevalence. Noise alone raises the ECE, so it has "
        "no interval."
    )
    variant = f" of the variant {evaluation.variants[0]}" if len(evaluation.variants) > 1 else ""
    sentences = recalibration_sentences(evaluation)
    blocks: list[Block] = [Paragraph(" ".join(sentences))] if sentences else []
    metrics = evaluation.reported(CALIBRATION)
    blocks.append(metric_table(rows, metrics, f"Calibration{variant}.", note, counts=False))
    if curves := _curves(evaluation):
        caption = f"Reliability in quantile bins{_scope(evaluation)}, with 95% intervals."
        blocks.append(reliability_chart(curves, f"{caption} The diagonal is ideal."))
    return Section(CALIBRATION, blocks)


def utility(evaluation: Evaluation) -> Section:
    if not (curves := _curves(evaluation)):
        return Section("Clinical utility", [])
    scope = _scope(evaluation)
    caption = f"Decision curves{scope}. A model helps where it lies above both referring everyone and zero."
    rows: list[list[str]] = []
    for title, curve in curves.items():
        found = curve.tables[CAPACITY]
        rows += [[title]] if len(curves) > 1 else []
        rows.append(["Yield: share of cases found", *map(text.percent, found["yield"])])
        rows.append(["PPV among those referred", *map(text.percent, found["ppv"])])
        rows.append(["Enrichment over chance", *(f"{text.number(each, 2)}×" for each in found["enrichment"])])
    header = ["Share referred", *(text.percent(share, 0) for share in found["capacity"])]
    note = "Point estimates. Ties at the cut are shared evenly."
    table = Table(header, rows, f"Referring those ranked highest, under a fixed capacity{scope}.", note)
    return Section("Clinical utility", [decision_chart(curves, caption), table])


def _panels(evaluation: Evaluation) -> dict[str, Group]:
    """A panel a label in the leading split or, for one label, a panel a split."""
    if len(evaluation.leading) > 1:
        groups = {group.label: group for group in evaluation.leading}
    else:
        whole = evaluation.whole(evaluation.variants[0])
        groups = {
            evaluation.split_name(group.split).capitalize() if len(whole) > 1 else group.label: group
            for group in whole
        }
    return {title: group for title, group in groups.items() if evaluation.results[group].tables}


def _curves(evaluation: Evaluation) -> dict[str, Result]:
    return {title: evaluation.results[group] for title, group in _panels(evaluation).items()}


def _shows_one_split(evaluation: Evaluation) -> bool:
    return len(evaluation.leading) > 1 and len(evaluation.splits) > 1


def _scope(evaluation: Evaluation) -> str:
    """What the charts show, where that is less than the tables do."""
    parts = [f"variant {evaluation.variants[0]}"] * (len(evaluation.variants) > 1)
    parts += [f"{evaluation.splits[0]} split"] * _shows_one_split(evaluation)
    return f" ({', '.join(parts)})" if parts else ""
