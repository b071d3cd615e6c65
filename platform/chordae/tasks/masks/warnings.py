"""What a segmentation's mean Dice would hide."""

from collections.abc import Iterator, Mapping

import pandas as pd

from chordae.core.errors import first_few
from chordae.evaluation.estimate import FEW_PATIENTS
from chordae.evaluation.results import Result
from chordae.report import formatting as text
from chordae.tasks.masks.frames import PENALTY_ADVICE, WHERE_SEGMENTED, distances_in, is_judged, unpenalised
from chordae.tasks.masks.params import MASK
from chordae.tasks.masks.scores import ABSENT, MILLIMETRES, PIXELS, STRUCTURE

POOR_DICE = 0.7


def segmentation_warnings(results: Mapping[str, Result], rows: pd.DataFrame) -> Iterator[str]:
    """`results` are by structure, and of these rows."""
    for name, result in results.items():
        for warning in _of_structure(result, rows[is_judged(rows, name)]):
            yield warning if name == MASK else f"{name}: {warning}"
    if STRUCTURE in rows:
        for name, blank in rows["dice"].isna().groupby(rows[STRUCTURE], sort=False):
            if blank.all():
                yield f"{name}: No reference mask holds it, so it has no figures."
            elif blank.any():
                frames = text.count(blank.sum(), "frame")
                yield f"{name}: Left out, as neither the reference nor the prediction has it: {frames}."
    if rows["dice"].min() == 1:
        yield "Every mask is perfect. Rule out a leak of the labels."
    if few := [name for name, result in results.items() if 0 < result.patients < FEW_PATIENTS]:
        which = "" if len(few) == len(results) else f" for {first_few(few)}"
        yield f"With fewer than {FEW_PATIENTS} patients every figure{which} is rough, and has a t interval."
    if PIXELS[0] in rows and MILLIMETRES[0] not in rows:
        yield "Distances are in pixels, since not every recording has a pixel spacing."


def _of_structure(result: Result, rows: pd.DataFrame) -> Iterator[str]:
    if result.events:
        yield _failures(result, rows)
    if poor := int(rows["dice"].between(0, POOR_DICE, "left").sum()) - (result.events or 0):
        yield f"Dice is under {POOR_DICE} in {text.count(poor, 'frame')} with a mask, which the mean hides."


def _failures(result: Result, rows: pd.DataFrame) -> str:
    spurious = int(rows[ABSENT].sum()) if ABSENT in rows else 0
    kinds = {
        "is empty": (result.events or 0) - spurious,
        "has a structure that the reference lacks": spurious,
    }
    counted = [f"{kind} in {text.count(count, 'frame')}" for kind, count in kinds.items() if count]
    opening = f"The prediction {', and '.join(counted)}. Each counts as a Dice of 0"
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
