"""Binary labels by subgroup: forest plots and tables."""

import math

from chordae.evaluation.estimate import Estimate
from chordae.evaluation.names import ALL
from chordae.evaluation.results import Group
from chordae.report.blocks import Block, Chart
from chordae.report.charts import Forest, forest_chart
from chordae.report.metric_table import metric_table
from chordae.tasks.binary.report.charts import CALIBRATIONS
from chordae.tasks.evaluation import Evaluation
from chordae.tasks.report import subgroup_rows

METRICS = ("prevalence", "auroc", "cil", "calibration_slope")


def blocks(evaluation: Evaluation) -> list[Block]:
    found: list[Block] = []
    # One label has room for every split, which matters when the test split's groups are all too small.
    for split in evaluation.splits if len(evaluation.leading) == 1 else evaluation.splits[:1]:
        groups = list(evaluation.whole(evaluation.variants[0], split))
        place = "" if split == ALL else f", {evaluation.split_name(split)}"
        found += _forest(evaluation, groups, place)
        for group in groups:
            if rows := subgroup_rows(evaluation, group):
                note = f"Calibration: {CALIBRATIONS[rows[0].calibration]}."
                found.append(metric_table(rows, METRICS, f"Subgroups for {group.label}{place}.", note))
    return found


def _forest(evaluation: Evaluation, groups: list[Group], place: str) -> list[Chart]:
    rows = {
        group: {(row.heading, row.name): row for row in subgroup_rows(evaluation, group)} for group in groups
    }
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
        metrics = evaluation.results[groups[0]].metrics
        forests = [panel(metrics[name].title, groups[0], name, at) for name, at in references.items()]
        caption = f"Subgroups{place}. Dashed lines mark the overall AUROC and ideal calibration."
    else:
        forests = [panel(group.label, group, "auroc", overall[group]) for group in groups]
        caption = f"AUROC by subgroup{place}. The dashed line is each label's overall figure."
    return [forest_chart([f"{column}: {level}" for column, level in levels], forests, caption)]
