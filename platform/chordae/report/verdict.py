"""What a reviewer must know first."""

from collections.abc import Sequence

from chordae.evaluation.estimate import PERCENTILE
from chordae.evaluation.names import ALL
from chordae.evaluation.recalibration import PRIOR_SHIFT, RAW
from chordae.evaluation.results import Evaluation, Result
from chordae.report import formatting as text
from chordae.report.cautions import about_design, about_performance, about_rows
from chordae.report.metric_table import format_metric
from chordae.report.names import metric_name
from chordae.report.page import Verdict
from chordae.tasks.binary.metrics import OF_RISKS, specificity_name


def verdict(evaluation: Evaluation, warnings: Sequence[str] = ()) -> Verdict:
    found = [*about_design(evaluation), *warnings, *about_performance(evaluation), *about_rows(evaluation)]
    return Verdict(_summary(evaluation), found, _figures(evaluation))


def _summary(evaluation: Evaluation) -> str:
    variant, split = evaluation.variants[0], evaluation.splits[0]
    rows = evaluation.predictions.rows(variant, split)
    patients = rows["patient_id"].nunique()
    if len(evaluation.leading) == 1:
        (only,) = evaluation.leading.values()
        patients, examinations = only.patients, only.n
    else:
        examinations = len(rows)
    cohort = text.count(patients, f"{split} patient" if split != ALL and split.isalpha() else "patient")
    cohort += "" if split.isalpha() else f" of split {split}"
    cohort += f" with {text.count(examinations, 'examination')}" if examinations > patients else ""
    model = "the model" if len(evaluation.variants) == 1 else f"the variant {variant}"
    ranked = sorted(
        (r.get("auroc").value, g.label, r) for g, r in evaluation.leading.items() if g in evaluation.curves
    )
    if not ranked:
        return f"Among {cohort}, no label has both classes, so {model} cannot be judged."

    def auroc(label: str, result: Result) -> str:
        figure = result.get("auroc")
        method = "" if figure.method == PERCENTILE else f"{figure.method} "
        bounds = text.estimate(figure, marked=False).replace("(", f"(95% {method}interval ")
        return f"{bounds} for {label}"

    if len(ranked) == 1:
        _, label, result = ranked[0]
        events = f"{text.count(result.events)} of {text.count(result.n)} examinations are positive"
        return f"In {cohort}, {model} has an AUROC of {auroc(label, result)}; {events}."
    lowest, highest = (auroc(label, result) for _, label, result in (ranked[0], ranked[-1]))
    return f"In {cohort}, {model}’s {len(ranked)} AUROCs run from {lowest} to {highest}."


def _figures(evaluation: Evaluation) -> list[tuple[str, str]]:
    lead = (evaluation.variants[0], evaluation.splits[0])
    figures = [
        (
            f"{group.label}: {metric_name(metric)}",
            format_metric(metric, evaluation.results[group].get(metric), marked=False),
        )
        for group in evaluation.confusion
        if (group.variant, group.split) == lead
        for metric in ("accuracy", "macro_f1")
    ]
    if len(evaluation.leading) > 1:
        aurocs = {group.label: result.get("auroc") for group, result in evaluation.leading.items()}
        return figures + [
            (f"{label}: AUROC", format_metric("auroc", each, marked=False)) for label, each in aurocs.items()
        ]
    ((group, result),) = evaluation.leading.items()
    called = (RAW, "f1") in result.estimates
    middle = (
        ["sensitivity", "specificity"] if called else ["auprc", specificity_name(evaluation.plan.sensitivity)]
    )
    metrics = ["auroc", *middle, "cil", "brier_skill"] if group in evaluation.curves else []
    scale = evaluation.risk_scale(result)
    shifted = ", shifted" if scale == PRIOR_SHIFT else ""
    return [
        (
            metric_name(name) + shifted * (name in OF_RISKS),
            format_metric(name, result.get(name, scale), marked=False),
        )
        for name in metrics
    ]
