"""The verdict's first sentence and its headline figures."""

from chordae.evaluation.recalibration import PRIOR_SHIFT, RAW
from chordae.report import formatting as text
from chordae.report.metric_table import format_metric
from chordae.tasks.binary.comparison import specificity_name
from chordae.tasks.binary.sample import CALIBRATION
from chordae.tasks.evaluation import Evaluation
from chordae.tasks.report import cohort_phrase, model_phrase, with_interval


def sentence(evaluation: Evaluation) -> str:
    leading, rows, model = evaluation.leading, evaluation.model.rows, model_phrase(evaluation)
    first, *others = leading.values()
    size = (rows["patient_id"].nunique(), len(rows)) if others else (first.patients, first.n)
    cohort = cohort_phrase(evaluation.splits[0], *size)
    ranked = sorted((r.get("auroc").value, group.label, r) for group, r in leading.items() if r.tables)
    if not ranked:
        return f"Among {cohort}, no label has both classes, so {model} cannot be judged."
    aurocs = [f"{with_interval(result, result.headline)} for {label}" for _, label, result in ranked]
    if len(ranked) > 1:
        return f"In {cohort}, {model}’s {len(ranked)} AUROCs run from {aurocs[0]} to {aurocs[-1]}."
    result = ranked[0][-1]
    events = f"{text.count(result.events)} of {text.count(result.n)} examinations are positive"
    return f"In {cohort}, {model} has an AUROC of {aurocs[0]}; {events}."


def headline_figures(evaluation: Evaluation) -> list[tuple[str, str]]:
    result, *others = evaluation.leading.values()
    if others:
        return [
            (f"{group.label}: AUROC", format_metric(each.headline, each.get("auroc"), marked=False))
            for group, each in evaluation.leading.items()
        ]
    of_ranking = ["auprc", specificity_name(evaluation.options.sensitivity)]
    middle = ["sensitivity", "specificity"] if (RAW, "f1") in result.estimates else of_ranking
    metrics = [result.metrics[name] for name in ("auroc", *middle, "cil", "brier_skill") if result.tables]
    shifted = ", shifted" if result.calibration == PRIOR_SHIFT else ""
    return [
        (
            metric.title + shifted * (metric.section == CALIBRATION),
            format_metric(metric, result.get(metric.name, result.calibration), marked=False),
        )
        for metric in metrics
    ]
