"""The report's part on masks: overlap, distances and empty predictions."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from chordae.evaluation.estimate import FEW_PATIENTS
from chordae.evaluation.metric import PERFORMANCE, Metric
from chordae.evaluation.names import ALL
from chordae.evaluation.results import Result
from chordae.report import formatting as text
from chordae.report.blocks import Chart, Section
from chordae.report.metric_table import metric_table
from chordae.report.page import Verdict
from chordae.report.style import PALETTE, panels, shortened
from chordae.tasks.evaluation import Evaluation
from chordae.tasks.masks.frames import (
    NO_PENALTY,
    PENALTY_ADVICE,
    WHERE_SEGMENTED,
    distances_in,
    metrics_in,
    unpenalised,
)
from chordae.tasks.masks.scores import MILLIMETRES, PIXELS
from chordae.tasks.report import (
    Report,
    headline_figure,
    model_phrase,
    resampling_phrase,
    split_rows,
    weaker_subgroups,
)

POOR_DICE = 0.7
DEFINITIONS = (
    "Each labelled frame is scored at its label’s own resolution. HD95 and ASSD are the 95th percentile "
    "and the mean of the distances between the two outlines, with both directions pooled."
)


class MasksReport(Report):
    row_noun = "labelled frame"

    @classmethod
    def verdict(cls, evaluation: Evaluation) -> Verdict:
        ((group, result),) = evaluation.leading.items()
        split = "" if group.split == ALL else f" of the {group.split} split"
        dice = text.estimate(result.get("dice"), marked=False).replace("(", "(95% interval ")
        cohort = f"{text.count(result.n, cls.row_noun)} of {text.count(result.patients, 'patient')}{split}"
        figures = [(metric.title, _headline(metric, result)) for metric in cls.key_metrics(result)]
        return Verdict(
            f"In {cohort}, {model_phrase(evaluation)} has a mean Dice of {dice}.",
            [*_warnings(result, evaluation.model.rows), *weaker_subgroups(evaluation)],
            [*figures, ("Empty predictions", f"{result.events:,} of {result.n:,}")],
        )

    @classmethod
    def sections(cls, evaluation: Evaluation) -> list[Section]:
        rows, metrics = split_rows(evaluation, evaluation.whole()), evaluation.reported(PERFORMANCE)
        note = (
            "n counts frames. A failure is an empty prediction: a Dice of 0, and a penalty for each distance."
        )
        caption = "Means over frames, with 95% intervals by patient."
        table = metric_table(rows, metrics, caption, note, events=False)
        return [Section("Overlap and distance", [table, _distributions(evaluation)])]

    @classmethod
    def key_metrics(cls, result: Result) -> list[Metric]:
        return [result.metrics[name] for name in metrics_in(result.metrics)]

    @classmethod
    def model_card(cls, evaluation: Evaluation, methods: Mapping[str, str]) -> dict[str, str]:
        few = f"or t intervals clustered by patient where there are fewer than {FEW_PATIENTS}"
        return super().model_card(evaluation, methods) | {
            "measures": f"{DEFINITIONS} {resampling_phrase(evaluation)}, {few}.",
            "output": "A mask for each frame.",
        }


def _headline(metric: Metric, result: Result) -> str:
    return "no mean" if result.get(metric.name).note == NO_PENALTY else headline_figure(result, metric)


def _warnings(result: Result, rows: pd.DataFrame) -> Iterator[str]:
    if result.events:
        yield _failures(result, rows)
    if poor := int(rows["dice"].between(0, POOR_DICE, "left").sum()) - (result.events or 0):
        yield f"Dice is under {POOR_DICE} in {text.count(poor, 'frame')} with a mask, which the mean hides."
    if rows["dice"].min() == 1:
        yield "Every mask is perfect. Rule out a leak of the labels."
    if result.patients < FEW_PATIENTS:
        yield f"With fewer than {FEW_PATIENTS} patients every figure is rough, and has a t interval."
    if PIXELS[0] in rows and MILLIMETRES[0] not in rows:
        yield "Distances are in pixels, since not every recording has a pixel spacing."


def _failures(result: Result, rows: pd.DataFrame) -> str:
    opening = f"The prediction is empty in {text.count(result.events, 'frame')}. Each counts as a Dice of 0"
    if not (partial := unpenalised(rows)):
        penalty = rows.loc[rows["failed"] == 1, distances_in(rows)].mean()
        stated = [
            f"{text.number(value, 2)} for {result.metrics[name].title}" for name, value in penalty.items()
        ]
        return f"{opening}, and as a penalty, on average {'; '.join(stated)}." if stated else f"{opening}."
    rest = [
        f"{result.metrics[name].title}: {text.number(figure.value, 2)} over the other "
        f"{text.count(figure.rows, 'frame')}, which flatters the model. "
        for name in partial
        if (figure := result.get(name + WHERE_SEGMENTED)).rows
    ]
    return (
        f"{opening}, but has no usable distance, so there is no plain mean. {''.join(rest)}{PENALTY_ADVICE}"
    )


def _distributions(evaluation: Evaluation) -> Chart:
    split, (result,) = evaluation.splits[0], evaluation.leading.values()
    metrics = MasksReport.key_metrics(result)[:2]
    variants = [group.variant for group in evaluation.whole(split=split)][: len(PALETTE)]

    def draw(figure: Figure) -> None:
        for axes, metric in zip(
            panels(figure, [each.title for each in metrics], sharey=True), metrics, strict=True
        ):
            values = [
                evaluation.predictions.rows(variant, split)[metric.name].to_numpy() for variant in variants
            ]
            known = np.concatenate(values)[np.isfinite(np.concatenate(values))]
            # A round grid, so that the chart holds no frame's own figure. NaN sorts above it all.
            grid = MaxNLocator(60).tick_values(*((known.min(), known.max()) if len(known) else (0, 1)))
            for rank, (variant, frames) in enumerate(zip(variants, values, strict=True)):
                shares = np.searchsorted(np.sort(frames), grid, "right") / len(frames)
                axes.plot(grid, shares, linewidth=1.1 if rank else 1.8, label=shortened(variant))
            axes.grid()
        figure.axes[0].set_ylabel("Share of frames at or below")
        if len(variants) > 1:
            figure.legend(
                figure.axes[0].lines, list(map(shortened, variants)), loc="outside upper center", ncols=6
            )

    return Chart(draw, f"The distribution over frames{'' if split == ALL else f', {split}'}.", 2.8)
