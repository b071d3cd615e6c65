"""The `Report` part of a task: its verdict, its sections, and its answers in the model card."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, NamedTuple

import numpy as np
import pandas as pd

from chordae.core.errors import first_few
from chordae.evaluation.estimate import FEW_PATIENTS
from chordae.evaluation.metric import LOWER, PERFORMANCE, Metric
from chordae.evaluation.names import ALL
from chordae.evaluation.results import Group, Result
from chordae.report import formatting as text
from chordae.report.blocks import Section
from chordae.report.metric_table import Row, format_metric, metric_table
from chordae.report.page import Verdict
from chordae.tasks.evaluation import Evaluation
from chordae.tasks.outputs import output_names
from chordae.tasks.scores import Scores
from chordae.tasks.task import TASKS, TaskPart


@dataclass(frozen=True)
class Audit:
    sections: Sequence[Section] = ()
    warnings: Sequence[str] = ()
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)  # by file name


class Ranked(NamedTuple):
    label: str
    truth: np.ndarray  # NaN where unknown
    score: np.ndarray  # which should rise with the truth


class Report(TaskPart):
    """The defaults need only the task's metrics. Class methods get the results of this kind alone."""

    field = "report"
    shows_events: ClassVar[bool] = False  # whether tables have a column for `Result.events`

    @classmethod
    def row_noun(cls, evaluation: Evaluation) -> str:
        return evaluation.predictions.row_name

    @classmethod
    def verdict(cls, evaluation: Evaluation) -> Verdict:
        leading, model, sentences, figures = evaluation.leading, model_phrase(evaluation), [], []
        for group, result in leading.items():
            cohort = cohort_phrase(group.split, result.patients, result.n, cls.row_noun(evaluation))
            found = "cannot be given" if result.withheld else f"is {with_interval(result)}"
            sentences.append(
                f"In {cohort}, the {result.headline.title} of {model} for {group.label} {found}."
            )
            label = f"{group.label}: " if len(evaluation.predictions.targets) > 1 else ""
            figures += [
                (label + each.title, headline_figure(result, each)) for each in cls.key_metrics(result)
            ]
        few = any(result.patients < FEW_PATIENTS for result in leading.values())
        rough = [f"With fewer than {FEW_PATIENTS} patients, every figure is rough."] if few else []
        return Verdict(" ".join(sentences), [*rough, *weaker_subgroups(evaluation)], figures)

    @classmethod
    def sections(cls, evaluation: Evaluation) -> list[Section]:
        """By default one table, of the metrics that name no other section."""
        metrics, rows = evaluation.reported(PERFORMANCE), split_rows(evaluation, evaluation.whole())
        caption = " ".join(evaluation.notes(PERFORMANCE)) or "With 95% intervals by patient."
        table = metric_table(rows, metrics, caption, events=cls.shows_events)
        return [Section(PERFORMANCE, [table] if metrics else [])]

    @classmethod
    def key_metrics(cls, result: Result) -> list[Metric]:
        """Those of the verdict and of the subgroups."""
        return [metric for metric in result.metrics.values() if metric.key]

    @classmethod
    def model_card(cls, evaluation: Evaluation, methods: Mapping[str, str]) -> dict[str, str]:
        """By the keys of `report.model_card.CHECKLIST`. `methods` is empty unless the model is at hand."""
        result = next(iter(evaluation.leading.values()))
        titles = [metric.title for metric in result.metrics.values() if metric.in_report]
        numbers = (
            f"{group.label}, {evaluation.split_name(group.split)}: {text.count(result.patients, 'patient')}, "
            f"{text.count(result.n, cls.row_noun(evaluation))}"
            for group, result in evaluation.whole(evaluation.variants[0]).items()
        )
        whole_model = "The study’s model carries its preparation and weights. See Provenance."
        return {
            "measures": f"{text.listing(titles)}. {resampling_phrase(evaluation)}.",
            "numbers": f"{'; '.join(numbers)}.",
            "specification": whole_model if methods else "",
        }

    def ranked(self, rows: pd.DataFrame) -> list[Ranked]:
        """What the shortcut audit examines in these predictions: by default, each output."""
        scores = Scores.of(self.target)
        if scores.truth_column not in rows:  # as where the truth is in files
            return []
        truth = scores.truth_matrix(rows[scores.truth_column].to_frame(self.target.name))
        return list(map(Ranked, scores.outputs, truth.T, rows[scores.score_columns].to_numpy(float).T))

    def outcomes(self, truth: pd.Series) -> pd.Series | None:
        """Each row's outcome as a category, if there are any. The cohort is described by them."""
        return None

    def summary(self, truth: pd.Series, patients: int) -> dict[str, str]:
        """Rows for the cohort's first table, by title, from one split's known labels."""
        return {}

    def counted_outcomes(self) -> Sequence[str]:
        """Those of `outcomes` that the cohort's first table counts."""
        return self.target.classes


def by_task(evaluation: Evaluation) -> Iterator[tuple[type[Report], Evaluation]]:
    parts = [(Report.for_kind(kind), evaluation.of_kind(kind)) for kind in TASKS if kind in evaluation.kinds]
    yield from sorted(parts, key=lambda part: not own_and_derived(part[1])[0].results)


def own_and_derived(evaluation: Evaluation) -> tuple[Evaluation, Evaluation]:
    """The results for what the model predicts, and for labels that are derived from it, such as cuts."""
    own = {*evaluation.predictions.names, *output_names(evaluation.predictions.targets)}
    first, second = (
        replace(
            evaluation, results={g: r for g, r in evaluation.results.items() if (g.label in own) == is_own}
        )
        for is_own in (True, False)
    )
    return first, second


def split_rows(evaluation: Evaluation, results: Mapping[Group, Result]) -> list[Row]:
    """Named by what tells them apart, under a heading a split."""
    several_variants = len({group.variant for group in results}) > 1
    with_label = not several_variants or len({group.label for group in results}) > 1
    return [
        Row(
            evaluation.split_name(group.split).capitalize() if len(evaluation.splits) > 1 else "",
            ": ".join([group.variant] * several_variants + [group.label] * with_label),
            result,
        )
        for group, result in results.items()
    ]


def weaker_subgroups(evaluation: Evaluation) -> Iterator[str]:
    """A warning, if a subgroup's interval of the headline metric lies wholly beyond the whole split's."""
    leading, weaker = evaluation.leading, []
    metric = next(iter(leading.values())).headline
    for group, whole in leading.items():
        for part, result in evaluation.subgroups(group).items():
            found, overall = result.get(metric.name), whole.get(metric.name)
            if found.lower > overall.upper if metric.direction == LOWER else found.upper < overall.lower:
                of_label = f" for {part.label}" * (len(leading) > 1)
                weaker.append(f"{part.subgroup} {part.level} ({text.number(found.value)}{of_label})")
    if weaker:
        side = "higher" if metric.direction == LOWER else "lower"
        yield f"The {metric.title} is clearly {side} in some subgroups: {first_few(weaker)}."


def cohort_phrase(split: str, patients: int, rows: int, row_noun: str) -> str:
    phrase = text.count(patients, f"{split} patient" if split != ALL and split.isalpha() else "patient")
    phrase += "" if split.isalpha() else f" of split {split}"
    return phrase + (f" with {text.count(rows, row_noun)}" if rows > patients else "")


def model_phrase(evaluation: Evaluation) -> str:
    return "the model" if len(evaluation.variants) == 1 else f"the variant {evaluation.variants[0]}"


def headline_figure(result: Result, metric: Metric) -> str:
    return format_metric(metric, result.get(metric.name, result.calibration), marked=False)


def with_interval(result: Result) -> str:
    """The headline metric as `0.841 (95% interval 0.801 to 0.882)`, naming any unusual method."""
    method = result.get(result.headline.name).method
    named = "" if method in text.USUAL_METHODS else f"{method} "
    return headline_figure(result, result.headline).replace("(", f"(95% {named}interval ")


def resampling_phrase(evaluation: Evaluation) -> str:
    resamples = text.count(evaluation.options.bootstrap, "resample")
    widened = ", widened for the folds’ shared training data" * evaluation.model.is_cross_validated
    return f"Intervals are percentiles of {resamples} of patients (seed {evaluation.options.seed}){widened}"
