"""The report's part on binary labels, and on each class against the rest."""

import math
from collections.abc import Mapping, Sequence

import pandas as pd

from chordae.evaluation.metric import Metric
from chordae.evaluation.recalibration import PRIOR_SHIFT, RAW
from chordae.evaluation.results import Result
from chordae.report import formatting as text
from chordae.report.blocks import Section
from chordae.report.page import Verdict
from chordae.tasks.binary.comparison import specificity_name
from chordae.tasks.binary.metric_types import CALIBRATION
from chordae.tasks.binary.report import methods_text, sections
from chordae.tasks.binary.report.warnings import about_risks, warnings
from chordae.tasks.evaluation import Evaluation
from chordae.tasks.report import (
    Report,
    cohort_phrase,
    headline_figure,
    model_phrase,
    own_and_derived,
    with_interval,
)


class BinaryReport(Report):
    shows_events = True

    @classmethod
    def verdict(cls, evaluation: Evaluation) -> Verdict:
        """A grade's cuts get one sentence, and warnings about their risks alone."""
        own, cuts = own_and_derived(evaluation)
        verdict = (
            Verdict(_summary(own), list(warnings(own)), _headline_figures(own))
            if own.results
            else Verdict("", [], [])
        )
        if not cuts.results:
            return verdict
        summary = f"{verdict.summary} {_summary_of_cuts(cuts)}".strip()
        return Verdict(summary, [*verdict.warnings, *about_risks(cuts)], verdict.figures)

    @classmethod
    def sections(cls, evaluation: Evaluation) -> list[Section]:
        parts = (sections.discrimination, sections.at_threshold, sections.calibration, sections.utility)
        return [*(part(evaluation) for part in parts), *super().sections(evaluation)]

    @classmethod
    def key_metrics(cls, result: Result) -> list[Metric]:
        """The accuracy depends on a threshold, and on each subgroup's prevalence."""
        return [
            result.metrics["prevalence"],
            *(m for m in super().key_metrics(result) if m.name != "accuracy"),
        ]

    @classmethod
    def model_card(cls, evaluation: Evaluation, methods: Mapping[str, str]) -> dict[str, str]:
        return methods_text.model_card_answers(evaluation, methods)

    def outcomes(self, truth: pd.Series) -> pd.Series:
        return truth.map({0: "Negative", 1: "Positive"})

    def counted_outcomes(self) -> Sequence[str]:
        return ["Positive"]


def _summary(evaluation: Evaluation) -> str:
    leading, rows, model = evaluation.leading, evaluation.model.rows, model_phrase(evaluation)
    first, *others = leading.values()
    patients, n = (rows["patient_id"].nunique(), len(rows)) if others else (first.patients, first.n)
    cohort = cohort_phrase(evaluation.splits[0], patients, n, evaluation.predictions.row_name)
    ranked = sorted(
        (r.get("auroc").value, group.label, r)
        for group, r in leading.items()
        if math.isfinite(r.get("auroc").value)
    )
    if not ranked:
        place = " in one fold" * evaluation.model.is_cross_validated
        return f"Among {cohort}, no label has both classes{place}, so {model} cannot be judged."
    aurocs = [f"{with_interval(result)} for {label}" for _, label, result in ranked]
    if len(ranked) > 1:
        return f"In {cohort}, {model}’s {len(ranked)} AUROCs run from {aurocs[0]} to {aurocs[-1]}."
    result = ranked[0][-1]
    events = (
        f"{text.count(result.events)} of {text.count(result.n, evaluation.predictions.row_name)} are positive"
    )
    return f"In {cohort}, {model} has an AUROC of {aurocs[0]}; {events}."


def _summary_of_cuts(cuts: Evaluation) -> str:
    aurocs = ((result.get("auroc").value, group.label) for group, result in cuts.leading.items())
    ranked = [
        f"{text.number(value)} for {label}"
        for value, label in sorted(each for each in aurocs if math.isfinite(each[0]))
    ]
    if len(ranked) > 1:
        return f"At the cuts between grades, the AUROC runs from {ranked[0]} to {ranked[-1]}."
    return f"The AUROC is {ranked[0]}." if ranked else ""


def _headline_figures(evaluation: Evaluation) -> list[tuple[str, str]]:
    result, *others = evaluation.leading.values()
    if others:
        return [(f"{g.label}: AUROC", headline_figure(r, r.headline)) for g, r in evaluation.leading.items()]
    of_ranking = ["auprc", specificity_name(evaluation.options.sensitivity)]
    middle = ["sensitivity", "specificity"] if (RAW, "f1") in result.estimates else of_ranking
    metrics = [result.metrics[name] for name in ("auroc", *middle, "cil", "brier_skill") if result.tables]
    shifted = ", shifted" if result.calibration == PRIOR_SHIFT else ""
    label = f"{next(iter(evaluation.leading)).label}: " * (len(evaluation.predictions.targets) > 1)
    return [
        (label + m.title + shifted * (m.section == CALIBRATION), headline_figure(result, m)) for m in metrics
    ]
