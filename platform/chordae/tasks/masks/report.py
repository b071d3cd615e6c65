"""The report's part on masks: overlap, distances and empty predictions."""

from collections.abc import Iterator, Mapping

import numpy as np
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
from chordae.tasks.masks.frames import NO_PENALTY, is_judged, metrics_in
from chordae.tasks.masks.metrics import MasksMetrics
from chordae.tasks.masks.params import MASK
from chordae.tasks.masks.scores import STRUCTURE
from chordae.tasks.masks.warnings import segmentation_warnings
from chordae.tasks.report import (
    Report,
    headline_figure,
    model_phrase,
    resampling_phrase,
    split_rows,
    weaker_subgroups,
)

DEFINITIONS = (
    "Each labelled frame is scored at its label’s own resolution. HD95 and ASSD are the 95th percentile "
    "and the mean of the distances between the two outlines, with both directions pooled."
)


class MasksReport(Report):
    @classmethod
    def row_noun(cls, evaluation: Evaluation) -> str:
        return "labelled frame"

    @classmethod
    def verdict(cls, evaluation: Evaluation) -> Verdict:
        results, rows = (
            {group.label: each for group, each in evaluation.leading.items()},
            evaluation.model.rows,
        )
        split = "" if evaluation.splits[0] == ALL else f" of the {evaluation.splits[0]} split"
        frames, patients = MasksMetrics.cases(rows), rows["patient_id"].nunique()
        cohort = f"{text.count(frames, cls.row_noun(evaluation))} of {text.count(patients, 'patient')}{split}"
        dice = [
            (text.estimate(result.get("dice"), marked=False) if result.n else "none")
            + f" for {name}" * (name != MASK)
            for name, result in results.items()
        ]
        listed = text.listing(dice).replace("(", "(95% interval ", 1)
        return Verdict(
            f"In {cohort}, {model_phrase(evaluation)} has a mean Dice of {listed}.",
            [*segmentation_warnings(results, rows), *weaker_subgroups(evaluation)],
            list(cls._figures(results)),
        )

    @classmethod
    def _figures(cls, results: Mapping[str, Result]) -> Iterator[tuple[str, str]]:
        """Of several structures, only the key ones."""
        for name, result in results.items():
            for metric in cls.key_metrics(result):
                if len(results) == 1 or metric.key:
                    yield f"{name}: " * (len(results) > 1) + metric.title, _headline(metric, result)
        failures, frames = np.sum([(each.events or 0, each.n) for each in results.values()], axis=0)
        yield "Empty predictions" if list(results) == [MASK] else "Failures", f"{failures:,} of {frames:,}"

    @classmethod
    def sections(cls, evaluation: Evaluation) -> list[Section]:
        rows, metrics = split_rows(evaluation, evaluation.whole()), evaluation.reported(PERFORMANCE)
        note = (
            "n counts frames. A failure is an empty prediction: a Dice of 0, and a penalty for each distance."
        )
        if STRUCTURE in evaluation.predictions.frame:
            note += " So is a structure that the reference lacks. A frame where both lack it is left out."
        caption = "Means over frames, with 95% intervals by patient."
        table = metric_table(rows, metrics, caption, note, events=False)
        return [Section("Overlap and distance", [table, *_distributions(evaluation)])]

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


def _distributions(evaluation: Evaluation) -> list[Chart]:
    """A line for each variant or, with several structures, for each of those in the first variant."""
    split, several = evaluation.splits[0], len(evaluation.leading) > 1
    groups = evaluation.leading if several else evaluation.whole(split=split)
    lines = {
        group.label if several else group.variant: rows[is_judged(rows, group.label)]
        for group in [group for group, result in groups.items() if result.n][: len(PALETTE)]
        for rows in [evaluation.predictions.rows(group.variant, split)]
    }
    metrics = [each for each in next(iter(groups.values())).metrics.values() if each.key][:2]

    def draw(figure: Figure) -> None:
        for axes, metric in zip(
            panels(figure, [each.title for each in metrics], sharey=True), metrics, strict=True
        ):
            values = [rows[metric.name].to_numpy() for rows in lines.values()]
            known = np.concatenate(values)[np.isfinite(np.concatenate(values))]
            # A round grid, so that the chart holds no frame's own figure. NaN sorts above it all.
            grid = MaxNLocator(60).tick_values(*((known.min(), known.max()) if len(known) else (0, 1)))
            for rank, (name, frames) in enumerate(zip(lines, values, strict=True)):
                shares = np.searchsorted(np.sort(frames), grid, "right") / len(frames)
                axes.plot(grid, shares, linewidth=1.1 if rank else 1.8, label=shortened(name))
            axes.grid()
        figure.axes[0].set_ylabel("Share of frames at or below")
        if len(lines) > 1:
            figure.legend(
                figure.axes[0].lines, list(map(shortened, lines)), loc="outside upper center", ncols=6
            )

    caption = f"The distribution over frames{'' if split == ALL else f', {split}'}."
    return [Chart(draw, caption, 2.8)] if lines else []
