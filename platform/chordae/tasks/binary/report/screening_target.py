"""The test split against a screening target that a study names."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from chordae.evaluation.bootstrap import RocBand, bootstrap_roc, roc_band
from chordae.evaluation.estimate import Estimate
from chordae.evaluation.names import MAIN
from chordae.evaluation.results import Group
from chordae.report import formatting as text
from chordae.report.blocks import Chart, Paragraph, Section, Table
from chordae.report.style import INK, MUTED, PALETTE, RULE, shortened
from chordae.tasks.binary.comparison import specificity_name
from chordae.tasks.binary.screening_target import ScreeningTarget
from chordae.tasks.evaluation import Evaluation, evaluate
from chordae.tasks.evaluation_options import EvaluationOptions
from chordae.tasks.predictions import TEST, Predictions, choose


def screening_sections(evaluation: Evaluation, targets: Mapping[str, ScreeningTarget]) -> list[Section]:
    binary = [each.name for each in evaluation.predictions.targets if each.kind == "binary"]
    return [
        _section(evaluation, choose(label, binary, "evaluate.targets: the binary label"), target)
        for label, target in targets.items()
    ]


def _section(evaluation: Evaluation, label: str, target: ScreeningTarget) -> Section:
    title, frame = f"Against {target.name}: {label}", evaluation.predictions.frame
    rows = frame.loc[frame["split"] == TEST, ["patient_id", "variant", "split", f"y_{label}", f"p_{label}"]]
    known = rows.dropna(subset=f"y_{label}")
    if known[f"y_{label}"].nunique() < 2:
        return Section(title, [Paragraph("Not judged: the test split lacks one of the classes.")])
    options = EvaluationOptions(
        sensitivity=target.sensitivity, bootstrap=evaluation.options.bootstrap, seed=evaluation.options.seed
    )
    found = evaluate(Predictions.of(rows), options).results
    results = {variant: found[Group(variant, TEST, label)] for variant in evaluation.variants}
    areas = {variant: own.get("auroc") for variant, own in results.items()}
    specificities = {
        variant: own.get(specificity_name(target.sensitivity)) for variant, own in results.items()
    }
    negatives = int((known.loc[known["variant"] == MAIN, f"y_{label}"] == 0).sum())
    introduction = Paragraph(
        f"The target is at least {100 * target.specificity:g}% specificity at {100 * target.sensitivity:g}% "
        "sensitivity. The threshold here is found on the test split, and again in each resample, so this "
        "judges the ranking and not a deployed rule."
    )
    table = _table(areas, specificities, negatives, target)
    return Section(title, [introduction, table, _chart(known, label, areas, specificities, options, target)])


def target_verdict(specificity: Estimate, needed: float) -> str:
    if specificity.lower >= needed:
        return "met"
    if specificity.upper < needed:
        return "missed"
    return f"{'above' if specificity.value >= needed else 'below'}, not resolved"


def _table(
    areas: Mapping[str, Estimate],
    specificities: Mapping[str, Estimate],
    negatives: int,
    target: ScreeningTarget,
) -> Table:
    rows = [
        [
            variant,
            text.estimate(areas[variant]),
            text.estimate(specificity),
            f"{round(specificity.value * negatives):,} of {negatives:,}",
            target_verdict(specificity, target.specificity),
        ]
        for variant, specificity in specificities.items()
    ]
    figures = [
        *(("AUROC", each) for each in areas.values()),
        *(("specificity", each) for each in specificities.values()),
    ]
    note = f"Only contrasts named in advance are tested. {text.footnote(figures)}"
    specificity_title = f"Specificity at {100 * target.sensitivity:g}% sensitivity"
    header = ["Variant", "AUROC", specificity_title, "True negatives", "Target"]
    return Table(header, rows, "Each variant on the test split.", note)


def _chart(
    rows: pd.DataFrame,
    label: str,
    areas: Mapping[str, Estimate],
    specificities: Mapping[str, Estimate],
    options: EvaluationOptions,
    target: ScreeningTarget,
) -> Chart:
    bands, quartiles = {}, {}
    for variant in areas:
        own = rows[rows["variant"] == variant]
        scored = own[f"y_{label}"].to_numpy(bool), own[f"p_{label}"].to_numpy(), own["patient_id"]
        bands[variant] = roc_band(*scored, resamples=options.bootstrap, seed=options.seed)
        resampled = bootstrap_roc(
            *scored, sensitivity=target.sensitivity, resamples=options.bootstrap, seed=options.seed
        )
        quartiles[variant] = np.quantile(resampled.specificity.values[0], [0.25, 0.75])
    banded = "baseline" if "baseline" in bands else MAIN
    colours = {variant: PALETTE[index % len(PALETTE)] for index, variant in enumerate(areas)}
    lower_height = 0.4 + 0.25 * len(areas)

    def draw(figure: Figure) -> None:
        upper, lower = figure.subplots(2, 1, sharex=True, height_ratios=[3, lower_height])
        _draw_curves(upper, bands, banded, areas, colours, target)
        _draw_operating_points(lower, specificities, quartiles, colours, target)

    caption = (
        f"Above: mean ROC curves over the resamples, with the pointwise 95% band of {banded}; the hatched "
        "corner meets the target. Below: specificity at the target’s sensitivity, with its interquartile box "
        "and 95% interval."
    )
    return Chart(draw, caption, height=3.6 + lower_height)


def _draw_curves(
    axes: Axes,
    bands: Mapping[str, RocBand],
    banded: str,
    areas: Mapping[str, Estimate],
    colours: Mapping[str, str],
    target: ScreeningTarget,
) -> None:
    band = bands[banded]
    axes.fill_between(
        1 - band.false_positive_rate, band.lower, band.upper, color=RULE, alpha=0.6, linewidth=0
    )
    axes.fill_between(
        [target.specificity, 1],
        target.sensitivity,
        1,
        facecolor="none",
        edgecolor=MUTED,
        hatch="////",
        linewidth=0.5,
    )
    for variant, band in bands.items():
        name = f"{shortened(variant)}: {text.estimate(areas[variant], marked=False)}"
        axes.plot(1 - band.false_positive_rate, band.mean, color=colours[variant], label=name)
    axes.set(xlim=(1.01, -0.01), ylim=(0, 1.02), ylabel="Sensitivity")
    axes.legend(loc="lower right", title="AUROC")


def _draw_operating_points(
    axes: Axes,
    specificities: Mapping[str, Estimate],
    quartiles: Mapping[str, np.ndarray],
    colours: Mapping[str, str],
    target: ScreeningTarget,
) -> None:
    for position, (variant, specificity) in enumerate(specificities.items()):
        axes.hlines(position, specificity.lower, specificity.upper, color=colours[variant], linewidth=1)
        axes.hlines(position, *quartiles[variant], color=colours[variant], linewidth=7, alpha=0.45)
        axes.plot(specificity.value, position, "o", color=colours[variant], markeredgecolor=INK)
    axes.axvline(target.specificity, color=MUTED, linestyle="--", linewidth=0.8)
    axes.set_yticks(range(len(specificities)), [shortened(variant, 20) for variant in specificities])
    axes.set(ylim=(len(specificities) - 0.4, -0.6), xlabel="Specificity")
