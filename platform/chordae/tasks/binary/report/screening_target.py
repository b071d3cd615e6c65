"""The test split against a screening target that a study names."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import cycle

import numpy as np
from matplotlib.figure import Figure

from chordae.evaluation.bootstrap import RocBand, bootstrap_roc, roc_band
from chordae.evaluation.estimate import Estimate
from chordae.evaluation.folds import on_one_scale
from chordae.evaluation.names import MAIN
from chordae.evaluation.resampling import patient_codes
from chordae.evaluation.results import Group
from chordae.report import formatting as text
from chordae.report.blocks import Chart, Paragraph, Section, Table
from chordae.report.style import INK, MUTED, PALETTE, RULE, shortened
from chordae.tasks.binary.comparison import specificity_name
from chordae.tasks.binary.screening_target import ScreeningTarget
from chordae.tasks.evaluation import Evaluation, evaluate
from chordae.tasks.evaluation_options import EvaluationOptions
from chordae.tasks.folds import FOLD, has_folds
from chordae.tasks.predictions import TEST, Predictions, choose


def screening_sections(evaluation: Evaluation, targets: Mapping[str, ScreeningTarget]) -> list[Section]:
    binary = [each.name for each in evaluation.predictions.targets if each.kind == "binary"]
    return [
        _section(evaluation, choose(label, binary, "evaluate.targets: the binary label"), target)
        for label, target in targets.items()
    ]


@dataclass(frozen=True)
class _Variant:
    name: str
    colour: str
    auroc: Estimate
    specificity: Estimate  # at the target's sensitivity
    quartiles: np.ndarray  # of that, over the resamples
    band: RocBand


def _section(evaluation: Evaluation, label: str, target: ScreeningTarget) -> Section:
    title, frame = f"Against {target.name}: {label}", evaluation.predictions.frame
    rows = frame[frame["split"] == TEST].filter(
        ["patient_id", "variant", "split", FOLD, f"y_{label}", f"p_{label}"]
    )
    known = rows.dropna(subset=f"y_{label}")
    if known[f"y_{label}"].nunique() < 2:
        return Section(title, [Paragraph("Not judged: the test split lacks one of the classes.")])
    if not np.isfinite(evaluation.results[Group(MAIN, TEST, label)].get("auroc").value):
        return Section(title, [Paragraph("Not judged: no fold has both classes.")])
    resamples, seed, sensitivity = evaluation.options.bootstrap, evaluation.options.seed, target.sensitivity
    options, variants = EvaluationOptions(sensitivity=sensitivity, bootstrap=resamples, seed=seed), []
    for (group, result), colour in zip(
        evaluate(Predictions.of(rows), options).results.items(), cycle(PALETTE)
    ):
        part = known[known["variant"] == group.variant]
        scored = part[f"y_{label}"].to_numpy(bool), part[f"p_{label}"].to_numpy(), part["patient_id"]
        folds = part[FOLD] if has_folds(part) else None
        resampled = bootstrap_roc(
            *scored, sensitivity=sensitivity, resamples=resamples, seed=seed, folds=folds
        )
        quartiles = np.quantile(resampled.specificity.values[0], [0.25, 0.75])
        figures = result.get("auroc"), result.get(specificity_name(sensitivity))
        band = roc_band(*scored, resamples=resamples, seed=seed, folds=folds)
        variants.append(_Variant(group.variant, colour, *figures, quartiles, band))
    main = known[known["variant"] == MAIN]
    y, patient = main[f"y_{label}"].to_numpy(bool), patient_codes(main["patient_id"])
    ranked = on_one_scale(y, y, patient, evaluation.model.folds_of(main, patient))[0]
    negatives = int((~ranked).sum())
    introduction = Paragraph(
        f"The target is at least {100 * target.specificity:g}% specificity at {100 * target.sensitivity:g}% "
        "sensitivity. The threshold here is found on the test split, and again in each resample, so this "
        "judges the ranking and not a deployed rule."
        + " The scores are cross-validated, so it is a threshold on their ranks within folds."
        * has_folds(known)
    )
    return Section(title, [introduction, _table(variants, negatives, target), _chart(variants, target)])


def target_verdict(specificity: Estimate, needed: float) -> str:
    if specificity.lower >= needed:
        return "met"
    if specificity.upper < needed:
        return "missed"
    return f"{'above' if specificity.value >= needed else 'below'}, not resolved"


def _table(variants: list[_Variant], negatives: int, target: ScreeningTarget) -> Table:
    rows, figures = [], []
    for each in variants:
        cleared = f"{round(each.specificity.value * negatives):,} of {negatives:,}"
        outcome = target_verdict(each.specificity, target.specificity)
        rows.append([each.name, text.estimate(each.auroc), text.estimate(each.specificity), cleared, outcome])
        figures += [("AUROC", each.auroc), ("specificity", each.specificity)]
    note = f"Only contrasts named in advance are tested. {text.footnote(figures)}"
    specificity_title = f"Specificity at {100 * target.sensitivity:g}% sensitivity"
    header = ["Variant", "AUROC", specificity_title, "True negatives", "Target"]
    return Table(header, rows, "Each variant on the test split.", note)


def _chart(variants: list[_Variant], target: ScreeningTarget) -> Chart:
    banded = next((each for each in variants if each.name == "baseline"), variants[0])
    lower_height = 0.4 + 0.25 * len(variants)

    def draw(figure: Figure) -> None:
        above, below = figure.subplots(2, 1, sharex=True, height_ratios=[3, lower_height])
        band, hatched = banded.band, {"facecolor": "none", "edgecolor": MUTED, "hatch": "////"}
        above.fill_between(1 - band.false_positive_rate, band.lower, band.upper, color=RULE, alpha=0.6, lw=0)
        above.fill_between([target.specificity, 1], target.sensitivity, 1, linewidth=0.5, **hatched)
        for position, each in enumerate(variants):
            name, found = (
                f"{shortened(each.name)}: {text.estimate(each.auroc, marked=False)}",
                each.specificity,
            )
            above.plot(1 - each.band.false_positive_rate, each.band.mean, color=each.colour, label=name)
            below.hlines(position, found.lower, found.upper, color=each.colour, linewidth=1)
            below.hlines(position, *each.quartiles, color=each.colour, linewidth=7, alpha=0.45)
            below.plot(found.value, position, "o", color=each.colour, markeredgecolor=INK)
        above.set(xlim=(1.01, -0.01), ylim=(0, 1.02), ylabel="Sensitivity")
        above.legend(loc="lower right", title="AUROC")
        below.axvline(target.specificity, color=MUTED, linestyle="--", linewidth=0.8)
        below.set_yticks(range(len(variants)), [shortened(each.name, 20) for each in variants])
        below.set(ylim=(len(variants) - 0.4, -0.6), xlabel="Specificity")

    caption = (
        f"Above: mean ROC curves over the resamples, with the pointwise 95% band of {banded.name}; the "
        "hatched corner meets the target. Below: specificity at the target’s sensitivity, with its "
        "interquartile box and 95% interval."
    )
    return Chart(draw, caption, height=3.6 + lower_height)
