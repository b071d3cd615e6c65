"""The section on subgroups."""

import math

from chordae.evaluation.estimate import Estimate
from chordae.evaluation.names import ALL
from chordae.evaluation.rare_values import POOLING
from chordae.evaluation.results import Evaluation, Group
from chordae.evaluation.subgroups import SMALLEST_GROUP
from chordae.report.blocks import Block, Chart, Paragraph, Section
from chordae.report.charts import Forest, forest_chart
from chordae.report.metric_table import Row, metric_table
from chordae.report.names import CALIBRATIONS, metric_name, split_name

METRICS = ("prevalence", "auroc", "cil", "calibration_slope")
CAVEAT = (
    f"These figures are exploratory: no interval allows for how many there are. {POOLING} "
    f"A group of fewer than {SMALLEST_GROUP} patients has only its size."
)


def subgroup_section(evaluation: Evaluation) -> Section:
    if not evaluation.plan.by:
        return Section("Subgroups", [])
    variant = evaluation.variants[0]
    of_variant = f" The figures are for the variant {variant}." if len(evaluation.variants) > 1 else ""
    blocks: list[Block] = [Paragraph(CAVEAT + of_variant)]
    # One label has room for every split, which matters when the test split's groups are all too small.
    for split in evaluation.splits if len(evaluation.leading) == 1 else evaluation.splits[:1]:
        groups = list(evaluation.whole(variant, split))
        place = "" if split == ALL else f", {split_name(evaluation, split)}"
        blocks += _forest(evaluation, groups, place)
        for group in [
            each for each in evaluation.confusion if (each.variant, each.split) == (variant, split)
        ]:
            blocks.append(
                metric_table(
                    _rows(evaluation, group), ["accuracy", "macro_f1"], f"Subgroups for {group.label}{place}."
                )
            )
        for group in groups:
            if rows := _rows(evaluation, group):
                note = f"Calibration: {CALIBRATIONS[rows[0].calibration]}."
                blocks.append(metric_table(rows, METRICS, f"Subgroups for {group.label}{place}.", note))
    return Section("Subgroups", blocks)


def _rows(evaluation: Evaluation, whole: Group) -> list[Row]:
    scale = evaluation.risk_scale(evaluation.results[whole])
    return [
        Row(group.subgroup, group.level, result, scale)
        for group, result in evaluation.subgroups(whole).items()
    ]


def _forest(evaluation: Evaluation, groups: list[Group], place: str) -> list[Chart]:
    rows = {group: {(row.heading, row.name): row for row in _rows(evaluation, group)} for group in groups}
    levels = list(
        dict.fromkeys(
            key
            for own in rows.values()
            for key, row in own.items()
            if math.isfinite(row.result.get("auroc").value)
        )
    )
    if not levels:
        return []

    def panel(title: str, group: Group, metric: str, reference: float) -> Forest:
        found = [rows[group].get(level) for level in levels]
        return Forest(
            title,
            [row.result.get(metric, row.calibration) if row else Estimate() for row in found],
            reference,
        )

    overall = {group: evaluation.results[group].get("auroc").value for group in groups}
    if len(groups) == 1:
        references = {"auroc": overall[groups[0]], "cil": 0, "calibration_slope": 1}
        forests = [panel(metric_name(metric), groups[0], metric, at) for metric, at in references.items()]
        caption = f"Subgroups{place}. Dashed lines mark the overall AUROC and ideal calibration."
    else:
        forests = [panel(group.label, group, "auroc", overall[group]) for group in groups]
        caption = f"AUROC by subgroup{place}. The dashed line is each label's overall figure."
    return [forest_chart([f"{column}: {level}" for column, level in levels], forests, caption)]
