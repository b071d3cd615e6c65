"""The report's part on numbers, and on their cut-offs."""

from collections.abc import Mapping

import pandas as pd

from chordae.evaluation.metric import Metric
from chordae.evaluation.rare_values import FEWEST_PATIENTS
from chordae.evaluation.results import Result
from chordae.report import formatting as text
from chordae.report.blocks import Section
from chordae.report.page import Verdict
from chordae.tasks.evaluation import Evaluation
from chordae.tasks.number.metrics import digits_for
from chordae.tasks.number.report import methods_text, sections
from chordae.tasks.number.report.warnings import warnings
from chordae.tasks.report import Report, cohort_phrase, headline_figure, model_phrase, with_interval


class NumberReport(Report):
    shows_events = True  # of a cut-off

    @classmethod
    def verdict(cls, evaluation: Evaluation) -> Verdict:
        numbers, cut_offs = sections.numbers_and_cut_offs(evaluation)
        sentences = [_sentence(evaluation, group.label, each) for group, each in numbers.leading.items()]
        figures = _figures(numbers)
        for group, result in cut_offs.leading.items() if cut_offs.results else ():
            if result.tables:
                sentences.append(f"For {group.label}, the AUROC is {with_interval(result)}.")
                figures.append((f"{group.label}: AUROC", headline_figure(result, result.headline)))
        return Verdict(" ".join(sentences), list(warnings(numbers, cut_offs)), figures)

    @classmethod
    def sections(cls, evaluation: Evaluation) -> list[Section]:
        numbers, cut_offs = sections.numbers_and_cut_offs(evaluation)
        parts = (sections.error, sections.agreement, sections.intervals)
        return [
            *(part(numbers) for part in parts),
            sections.at_cut_offs(cut_offs),
            *super().sections(numbers),
        ]

    @classmethod
    def key_metrics(cls, result: Result) -> list[Metric]:
        if "auroc" in result.metrics:
            return [result.metrics[name] for name in ("auroc", "sensitivity", "specificity")]
        return super().key_metrics(result)

    @classmethod
    def model_card(cls, evaluation: Evaluation, methods: Mapping[str, str]) -> dict[str, str]:
        numbers, cut_offs = sections.numbers_and_cut_offs(evaluation)
        return super().model_card(numbers, methods) | methods_text.model_card_answers(numbers, cut_offs)

    def summary(self, truth: pd.Series, patients: int) -> dict[str, str]:
        """No minimum, maximum or median, since each is one patient's own value."""
        mean, spread = (
            text.number(each, max(digits_for(truth) - 1, 0)) for each in (truth.mean(), truth.std())
        )
        return {"mean (SD)": f"{mean} ({spread})" if patients >= FEWEST_PATIENTS else text.ABSENT}


def _sentence(evaluation: Evaluation, label: str, result: Result) -> str:
    cohort = cohort_phrase(evaluation.splits[0], result.patients, result.n, evaluation.predictions.row_name)
    if result.withheld:
        return f"In {cohort}, the error of {model_phrase(evaluation)} for {label} cannot be given."
    baseline, gain = result.get("baseline_mae").value, result.get("mae_minus_baseline")
    if gain.upper < 0 or gain.lower > 0:
        outcome = f"That is {'better' if gain.value < 0 else 'worse'} than"
    else:
        outcome = "That is not shown to be better than"
    return (
        f"In {cohort}, {model_phrase(evaluation)} estimates {label} with a mean absolute error (MAE) of "
        f"{with_interval(result)}. {outcome} predicting the mean, whose MAE is "
        f"{text.number(baseline, result.headline.digits)}."
    )


def _figures(numbers: Evaluation) -> list[tuple[str, str]]:
    alone = len(numbers.predictions.targets) == 1
    names = ("mae", "mae_minus_baseline", "r2", "bias", "interval_coverage")[: None if alone else 2]
    return [
        (("" if alone else f"{group.label}: ") + metric.title, headline_figure(result, metric))
        for group, result in numbers.leading.items()
        for metric in filter(None, map(result.metrics.get, names))
        if not result.withheld
    ]
