"""The sections on overlap and distances."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from chordae.evaluation.estimate import FEW_PATIENTS
from chordae.evaluation.names import ALL
from chordae.evaluation.results import Evaluation
from chordae.report import formatting as text
from chordae.report.blocks import Block, Chart, Paragraph, Section
from chordae.report.charts import Forest, forest_chart
from chordae.report.metric_table import Row, metric_table
from chordae.report.model_card import checklist
from chordae.report.names import metric_name, split_name
from chordae.report.style import PALETTE, panels, shortened
from chordae.report.subgroups import CAVEAT
from chordae.tasks.masks.frames import metrics_in
from chordae.tasks.masks.metrics import FAILURE_RATE

DEFINITIONS = (
    "Each labelled frame is scored at its label’s own resolution. HD95 and ASSD are the 95th percentile "
    "and the mean of the distances between the two outlines, with both directions pooled."
)


def performance_section(evaluation: Evaluation) -> Section:
    metrics = [*metrics_in(evaluation.predictions.frame), FAILURE_RATE]
    rows = [
        Row(split_name(evaluation, group.split).capitalize(), group.variant, result)
        for group, result in evaluation.whole().items()
    ]
    note = "n counts frames. A failure is an empty prediction: a Dice of 0, and a penalty for each distance."
    table = metric_table(
        rows, metrics, "Means over frames, with 95% intervals by patient.", note, events=False
    )
    return Section("Overlap and distance", [table, _distributions(evaluation)])


def subgroup_section(evaluation: Evaluation) -> Section:
    ((whole, overall),) = evaluation.leading.items()
    rows = [Row(group.subgroup, group.level, result) for group, result in evaluation.subgroups(whole).items()]
    if not rows:
        return Section("Subgroups", [])
    metrics, shown = (
        metrics_in(evaluation.predictions.frame),
        [row for row in rows if not row.result.withheld],
    )
    place = f"{whole.variant}, {split_name(evaluation, whole.split)}"
    forests = [
        Forest(metric_name(name), [row.result.get(name) for row in shown], overall.get(name).value)
        for name in metrics
    ]
    blocks: list[Block] = [Paragraph(CAVEAT)]
    if shown:
        names = [f"{row.heading}: {row.name}" for row in shown]
        blocks.append(
            forest_chart(names, forests, f"Subgroups: {place}. Dashed lines mark the overall means.")
        )
    return Section("Subgroups", [*blocks, metric_table(rows, metrics, f"Subgroups: {place}.", events=False)])


def model_card(evaluation: Evaluation, methods: Mapping[str, str], summary: str) -> Section:
    plan = evaluation.plan
    numbers = (
        f"{split_name(evaluation, group.split)}: {text.count(result.patients, 'patient')}, "
        f"{text.count(result.n, 'labelled frame')}"
        for group, result in evaluation.whole(evaluation.variants[0]).items()
    )
    filled = {
        "measures": f"{DEFINITIONS} Intervals are percentiles of "
        f"{text.count(plan.bootstrap, 'resample')} of patients "
        f"(seed {plan.seed}), or t intervals clustered by patient where there are fewer than {FEW_PATIENTS}.",
        "output": "A mask for each frame.",
        "numbers": "; ".join(filter(None, [methods.get("training_numbers"), *numbers])) + ".",
        "specification": "The study’s model carries its preparation and weights. See Provenance."
        if methods
        else "",
    }
    return checklist(evaluation, methods, summary, filled)


def _distributions(evaluation: Evaluation) -> Chart:
    split, metrics = evaluation.splits[0], metrics_in(evaluation.predictions.frame)[:2]
    variants = [group.variant for group in evaluation.whole(split=split)][: len(PALETTE)]

    def draw(figure: Figure) -> None:
        for axes, metric in zip(
            panels(figure, list(map(metric_name, metrics)), sharey=True), metrics, strict=True
        ):
            values = [evaluation.predictions.rows(variant, split)[metric].to_numpy() for variant in variants]
            known = np.concatenate(values)[np.isfinite(np.concatenate(values))]
            # A round grid, so that the chart holds no frame's own figure. NaN sorts above it all.
            grid = MaxNLocator(60).tick_values(*((known.min(), known.max()) if len(known) else (0, 1)))
            for rank, (variant, own) in enumerate(zip(variants, values, strict=True)):
                shares = np.searchsorted(np.sort(own), grid, "right") / len(own)
                axes.plot(grid, shares, linewidth=1.1 if rank else 1.8, label=shortened(variant))
            axes.grid()
        figure.axes[0].set_ylabel("Share of frames at or below")
        if len(variants) > 1:
            figure.legend(
                figure.axes[0].lines, list(map(shortened, variants)), loc="outside upper center", ncols=6
            )

    return Chart(draw, f"The distribution over frames{'' if split == ALL else f', {split}'}.", 2.8)
