"""What a reviewer of a segmentation must know first."""

from collections.abc import Iterator, Sequence

from chordae.errors import first_few
from chordae.evaluation.estimate import FEW_PATIENTS
from chordae.evaluation.predictions import ALL
from chordae.evaluation.results import Evaluation
from chordae.evaluation.segmentation.frames import MILLIMETRES, PIXELS, metrics_in
from chordae.report import formatting as text
from chordae.report.cautions import about_design
from chordae.report.metric_table import format_metric
from chordae.report.names import metric_name
from chordae.report.page import Verdict

POOR_DICE = 0.7


def verdict(evaluation: Evaluation, warnings: Sequence[str] = ()) -> Verdict:
    ((group, result),) = evaluation.leading.items()
    split = "" if group.split == ALL else f" of the {group.split} split"
    model = "the model" if len(evaluation.variants) == 1 else f"the variant {group.variant}"
    dice = text.estimate(result.get("dice"), marked=False).replace("(", "(95% interval ")
    cohort = f"{text.count(result.n, 'labelled frame')} of {text.count(result.patients, 'patient')}{split}"
    summary = f"In {cohort}, {model} has a mean Dice of {dice}."
    figures = [
        (metric_name(name), format_metric(name, result.get(name), marked=False))
        for name in metrics_in(evaluation.predictions.frame)
    ]
    found = [*about_design(evaluation), *warnings, *_cautions(evaluation)]
    return Verdict(summary, found, [*figures, ("Empty predictions", f"{result.events:,} of {result.n:,}")])


def _cautions(evaluation: Evaluation) -> Iterator[str]:
    ((group, result),) = evaluation.leading.items()
    rows = evaluation.predictions.rows(group.variant, group.split)
    if result.events:
        yield (
            f"The prediction is empty in {text.count(result.events, 'frame')}. Each counts as a Dice of 0 "
            "and as no less than the worst distance, which then dominates the mean distances."
        )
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
