"""The section on subgroups: a forest plot for each task, and a table for each label."""

import math
from collections.abc import Iterator

from chordae.evaluation.estimate import Estimate
from chordae.evaluation.metric import Metric
from chordae.evaluation.names import ALL
from chordae.evaluation.rare_values import POOLING
from chordae.evaluation.recalibration import CALIBRATIONS
from chordae.evaluation.results import Group
from chordae.evaluation.subgroups import SMALLEST_GROUP
from chordae.report.blocks import Block, Chart, Paragraph, Section
from chordae.report.charts import Forest, forest_chart
from chordae.report.metric_table import Row, metric_table
from chordae.tasks.evaluation import Evaluation
from chordae.tasks.report import Report, by_task

CAVEAT = (
    f"These figures are exploratory: no interval allows for how many there are. {POOLING} "
    f"A group of fewer than {SMALLEST_GROUP} patients has only its size."
)


def subgroup_section(evaluation: Evaluation) -> Section:
    if not evaluation.options.by:
        return Section("Subgroups", [])
    variant, *others = evaluation.variants
    blocks: list[Block] = [
        Paragraph(f"{CAVEAT} The figures are for the variant {variant}." if others else CAVEAT)
    ]
    # One label has room for every split, which matters when the test split's groups are all too small.
    for split in evaluation.splits if len(evaluation.leading) == 1 else evaluation.splits[:1]:
        for report, results in by_task(evaluation):
            blocks += _blocks(report, results, split)
    return Section("Subgroups", blocks)


def _blocks(report: type[Report], evaluation: Evaluation, split: str) -> Iterator[Block]:
    wholes = evaluation.whole(evaluation.variants[0], split)
    place = "" if split == ALL else f", {evaluation.split_name(split)}"
    for headline in dict.fromkeys(whole.headline.name for whole in wholes.values()):
        alike = [group for group, whole in wholes.items() if whole.headline.name == headline]
        yield from _forest(report, evaluation, alike, place)
    for group, whole in wholes.items():
        parts = evaluation.subgroups(group).items()
        if rows := [Row(part.subgroup, part.level, result, whole.calibration) for part, result in parts]:
            names, caption = (
                [each.name for each in report.key_metrics(whole)],
                f"Subgroups for {group.label}{place}.",
            )
            note = f"Calibration: {CALIBRATIONS[whole.calibration]}." if len(whole.calibrations) > 1 else ""
            yield metric_table(rows, names, caption, note, events=report.shows_events)


def _forest(report: type[Report], evaluation: Evaluation, groups: list[Group], place: str) -> list[Chart]:
    """A panel for each key metric or, with several labels, for each label's first."""
    parts = {
        (group, part.subgroup, part.level): result
        for group in groups
        for part, result in evaluation.subgroups(group).items()
    }
    levels = list(
        dict.fromkeys(key[1:] for key, r in parts.items() if math.isfinite(r.get(r.headline.name).value))
    )
    if not levels:
        return []

    def panel(title: str, group: Group, metric: Metric) -> Forest:
        whole, found = evaluation.results[group], (parts.get((group, *level)) for level in levels)
        estimates = [part.get(metric.name, whole.calibration) if part else Estimate() for part in found]
        return Forest(
            title, estimates, whole.get(metric.name).value if metric.ideal is None else metric.ideal
        )

    first = evaluation.results[groups[0]]
    if len(groups) == 1:
        forests = [panel(each.title, groups[0], each) for each in report.key_metrics(first) if each.in_report]
        of_label = f" for {groups[0].label}" * (len(evaluation.leading) > 1)
        caption = f"Subgroups{of_label}{place}. Dashed lines mark the overall figure or, if any, the ideal."
    else:
        forests = [panel(group.label, group, first.headline) for group in groups]
        caption = (
            f"{first.headline.title} by subgroup{place}. The dashed line is each label's overall figure."
        )
    return [forest_chart([f"{column}: {level}" for column, level in levels], forests, caption)]
