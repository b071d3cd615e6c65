"""What a reviewer of a segmentation must know first."""

from collections.abc import Iterator, Sequence

import pandas as pd

from chordae.core.errors import first_few
from chordae.evaluation.estimate import FEW_PATIENTS
from chordae.evaluation.names import ALL
from chordae.evaluation.results import Evaluation, Result
from chordae.report import formatting as text
from chordae.report.cautions import about_design
from chordae.report.metric_table import format_metric
from chordae.report.names import metric_name
from chordae.report.page import Verdict
from chordae.tasks.masks.frames import (
    MILLIMETRES,
    NO_PENALTY,
    PENALTY_ADVICE,
    PIXELS,
    WHERE_SEGMENTED,
    distances_in,
    metrics_in,
    unpenalised,
)

POOR_DICE = 0.7


def verdict(evaluation: Evaluation, warnings: Sequence[str] = ()) -> Verdict:
    ((group, result),) = evaluation.leading.items()
    split = "" if group.split == ALL else f" of the {group.split} split"
    model = "the model" if len(evaluation.variants) == 1 else f"the variant {group.variant}"
    dice = text.estimate(result.get("dice"), marked=False).replace("(", "(95% interval ")
    cohort = f"{text.count(result.n, 'labelled frame')} of {text.count(result.patients, 'patient')}{split}"
    summary = f"In {cohort}, {model} has a mean Dice of {dice}."
    figures = [
        (metric_name(name), _headline(name, result)) for name in metrics_in(evaluation.predictions.frame)
    ]
    found = [*about_design(evaluation), *warnings, *_cautions(evaluation)]
    return Verdict(summary, found, [*figures, ("Empty predictions", f"{result.events:,} of {result.n:,}")])


def _headline(metric: str, result: Result) -> str:
    figure = result.get(metric)
    return "no mean" if figure.note == NO_PENALTY else format_metric(metric, figure, marked=False)


def _failures(result: Result, rows: pd.DataFrame) -> str:
    opening = f"The prediction is empty in {text.count(result.events, 'frame')}. Each counts as a Dice of 0"
    if not (partial := unpenalised(rows)):
        penalty = rows.loc[rows["failed"] == 1, distances_in(rows)].mean()
        stated = [f"{text.number(value, 2)} for {metric_name(name)}" for name, value in penalty.items()]
        return f"{opening}, and as a penalty, on average {'; '.join(stated)}." if stated else f"{opening}."
    rest = [
        f"{metric_name(name)}: {text.number(figure.value, 2)} over the other "
        f"{text.count(figure.rows, 'frame')}, which flatters the model. "
        for name in partial
        if (figure := result.get(name + WHERE_SEGMENTED)).rows
    ]
    return (
        f"{opening}, but has no usable distance, so there is no plain mean. {''.join(rest)}{PENALTY_ADVICE}"
    )


def _cautions(evaluation: Evaluation) -> Iterator[str]:
    ((group, result),) = evaluation.leading.items()
    rows = evaluation.predictions.rows(group.variant, group.split)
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
    weaker = [
        f"{part.subgroup} {part.level} ({text.number(own.get('dice').value)})"
        for part, own in evaluation.subgroups(group).items()
        if own.get("dice").upper < result.get("dice").lower
    ]
    if weaker:
        yield f"Dice is clearly lower in some subgroups: {first_few(weaker)}."
