"""The test split against the WHO's screening target: Table III and Figure 3."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from chordae.cohort.manifest import TEST
from chordae.evaluation.analysis import evaluate
from chordae.evaluation.binary import Estimates, specificity_name
from chordae.evaluation.bootstrap import RocBand, bootstrap_roc, roc_band
from chordae.evaluation.estimate import Estimate
from chordae.evaluation.plan import Plan
from chordae.evaluation.predictions import Predictions
from chordae.evaluation.recalibration import RAW
from chordae.evaluation.results import Group
from chordae.params.study import MAIN
from chordae.report import formatting as text
from chordae.report.blocks import Chart, Paragraph, Section, Table
from chordae.report.style import INK, MUTED, PALETTE, RULE, shortened
from chordae.stages.evaluate import Findings

# The minimal targets for a tuberculosis screening test (Type 2 of the WHO's 2025 profile).
WHO_SENSITIVITY, WHO_SPECIFICITY = 0.9, 0.6


def screening_section(findings: Findings, label: str, suffix: str) -> Section:
    title, settings = f"Against the WHO screening target{suffix}", findings.study.evaluate
    columns = ["patient_id", "exam_id", "variant", "split", f"y_{label}", f"p_{label}"]
    rows = findings.predictions.loc[findings.predictions["split"] == TEST, columns]
    if rows[f"y_{label}"].nunique() < 2:
        return Section(title, [])
    plan = Plan(sensitivity=WHO_SENSITIVITY, bootstrap=settings.bootstrap, seed=settings.seed)
    results = evaluate(Predictions.of(rows), plan).results
    estimates = {
        variant: results[Group(variant, TEST, label)].estimates for variant in findings.study.variants
    }
    areas = {variant: _delong_where_it_holds(own) for variant, own in estimates.items()}
    specificities = {
        variant: own[RAW, specificity_name(WHO_SENSITIVITY)] for variant, own in estimates.items()
    }
    negatives = int((rows.loc[rows["variant"] == MAIN, f"y_{label}"] == 0).sum())
    introduction = Paragraph(
        f"The WHO asks of a tuberculosis screening test at least {WHO_SPECIFICITY:.0%} specificity at "
        f"{WHO_SENSITIVITY:.0%} sensitivity. For another disease it is only a yardstick. The threshold here "
        "is found on the test split, and again in each resample, so this judges the ranking and not a "
        "deployed rule."
    )
    chart = _chart(rows, label, areas, specificities, plan)
    return Section(title, [introduction, _table(areas, specificities, negatives), chart])


def _delong_where_it_holds(estimates: Estimates) -> Estimate:
    delong = estimates[RAW, "auroc_delong"]
    return delong if delong.method else estimates[RAW, "auroc"]


def who_verdict(specificity: Estimate) -> str:
    if specificity.lower >= WHO_SPECIFICITY:
        return "met"
    if specificity.upper < WHO_SPECIFICITY:
        return "missed"
    return f"{'above' if specificity.value >= WHO_SPECIFICITY else 'below'}, not resolved"


def _table(areas: Mapping[str, Estimate], specificities: Mapping[str, Estimate], negatives: int) -> Table:
    rows = [
        [
            variant,
            text.estimate(areas[variant]),
            text.estimate(specificity),
            f"{round(specificity.value * negatives):,} of {negatives:,}",
            who_verdict(specificity),
        ]
        for variant, specificity in specificities.items()
    ]
    figures = [
        *(("AUROC", each) for each in areas.values()),
        *(("specificity", each) for each in specificities.values()),
    ]
    note = f"Only contrasts named in advance are tested. {text.footnote(figures)}"
    header = ["Variant", "AUROC", "Specificity at 90% sensitivity", "True negatives", "Target"]
    return Table(
        header, rows, "Each variant on the test split, as the mean probability of its fold models.", note
    )


def _chart(
    rows: pd.DataFrame,
    label: str,
    areas: Mapping[str, Estimate],
    specificities: Mapping[str, Estimate],
    plan: Plan,
) -> Chart:
    bands, quartiles = {}, {}
    for variant in areas:
        own = rows[rows["variant"] == variant]
        scored = own[f"y_{label}"].to_numpy(bool), own[f"p_{label}"].to_numpy(), own["patient_id"]
        bands[variant] = roc_band(*scored, resamples=plan.bootstrap, seed=plan.seed)
        resampled = bootstrap_roc(
            *scored, sensitivity=WHO_SENSITIVITY, resamples=plan.bootstrap, seed=plan.seed
        )
        quartiles[variant] = np.quantile(resampled.specificity.values[0], [0.25, 0.75])
    banded = "baseline" if "baseline" in bands else MAIN
    colours = {variant: PALETTE[index % len(PALETTE)] for index, variant in enumerate(areas)}
    lower_height = 0.4 + 0.25 * len(areas)

    def draw(figure: Figure) -> None:
        upper, lower = figure.subplots(2, 1, sharex=True, height_ratios=[3, lower_height])
        _draw_curves(upper, bands, banded, areas, colours)
        _draw_operating_points(lower, specificities, quartiles, colours)

    caption = (
        f"Above: mean ROC curves over the resamples, with the pointwise 95% band of {banded}; the hatched "
        "corner meets both targets. Below: specificity at 90% sensitivity, with its interquartile box and "
        "95% interval."
    )
    return Chart(draw, caption, height=3.6 + lower_height)


def _draw_curves(
    axes: Axes,
    bands: Mapping[str, RocBand],
    banded: str,
    areas: Mapping[str, Estimate],
    colours: Mapping[str, str],
) -> None:
    band = bands[banded]
    axes.fill_between(
        1 - band.false_positive_rate, band.lower, band.upper, color=RULE, alpha=0.6, linewidth=0
    )
    axes.fill_between(
        [WHO_SPECIFICITY, 1],
        WHO_SENSITIVITY,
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
) -> None:
    for position, (variant, specificity) in enumerate(specificities.items()):
        axes.hlines(position, specificity.lower, specificity.upper, color=colours[variant], linewidth=1)
        axes.hlines(position, *quartiles[variant], color=colours[variant], linewidth=7, alpha=0.45)
        axes.plot(specificity.value, position, "o", color=colours[variant], markeredgecolor=INK)
    axes.axvline(WHO_SPECIFICITY, color=MUTED, linestyle="--", linewidth=0.8)
    axes.set_yticks(range(len(specificities)), [shortened(variant, 20) for variant in specificities])
    axes.set(ylim=(len(specificities) - 0.4, -0.6), xlabel="Specificity")
