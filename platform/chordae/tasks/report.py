"""The `Report` part of a task: its verdict, its sections, and its answers in the model card."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import pandas as pd

from chordae.core.errors import first_few
from chordae.evaluation.estimate import FEW_PATIENTS
from chordae.evaluation.metric import LOWER, PERFORMANCE, Metric
from chordae.evaluation.names import ALL
from chordae.evaluation.results import Group, Result
from chordae.report import formatting as text
from chordae.report.blocks import Block, Section
from chordae.report.charts import Forest, forest_chart
from chordae.report.metric_table import Row, format_metric, metric_table
from chordae.report.page import Verdict
from chordae.tasks.evaluation import Evaluation
from chordae.tasks.task import TaskPart


@dataclass(frozen=True)
class Audit:
    sections: Sequence[Section] = ()
    warnings: Sequence[str] = ()
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)  # by file name


class Report(TaskPart):
    """The defaults need only the task's metrics. Class methods get the results of this kind alone."""

    field = "report"
    row_noun: ClassVar[str] = "examination"

    @classmethod
    def verdict(cls, evaluation: Evaluation) -> Verdict:
        leading, model, sentences, figures = evaluation.leading, model_phrase(evaluation), [], []
        for group, result in leading.items():
            metric, of_label = result.headline, f"{group.label}: " * (len(leading) > 1)
            found = f"is {with_interval(result, metric)}" if not result.withheld else "cannot be given"
            cohort = cohort_phrase(group.split, result.patients, result.n, cls.row_noun)
            sentences.append(f"In {cohort}, the {metric.title} of {model} for {group.label} {found}.")
            figures += [
                (of_label + each.title, format_metric(each, result.get(each.name), marked=False))
                for each in cls.key_metrics(result)
            ]
        few = any(result.patients < FEW_PATIENTS for result in leading.values())
        rough = [f"With fewer than {FEW_PATIENTS} patients, every figure is rough."] if few else []
        return Verdict(" ".join(sentences), [*rough, *weaker_subgroups(evaluation)], figures)

    @classmethod
    def sections(cls, evaluation: Evaluation) -> list[Section]:
        """By default one table, of the metrics that name no other section."""
        caption = " ".join(evaluation.notes(PERFORMANCE)) or "With 95% intervals by patient."
        metrics, rows = evaluation.reported(PERFORMANCE), split_rows(evaluation, evaluation.whole())
        return [Section(PERFORMANCE, [metric_table(rows, metrics, caption, events=False)] if metrics else [])]

    @classmethod
    def subgroups(cls, evaluation: Evaluation) -> list[Block]:
        """Its part of the section on subgroups."""
        blocks: list[Block] = []
        for group, whole in evaluation.leading.items():
            rows, metrics = subgroup_rows(evaluation, group), cls.key_metrics(whole)
            caption = f"Subgroups for {group.label}, {evaluation.split_name(group.split)}."
            if shown := [row for row in rows if not row.result.withheld]:
                forests = [
                    Forest(
                        each.title, [row.result.get(each.name) for row in shown], whole.get(each.name).value
                    )
                    for each in metrics
                ]
                names = [f"{row.heading}: {row.name}" for row in shown]
                blocks.append(
                    forest_chart(names, forests, f"{caption} Dashed lines mark the overall figures.")
                )
            if rows:
                blocks.append(metric_table(rows, [each.name for each in metrics], caption, events=False))
        return blocks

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
            f"{text.count(result.n, cls.row_noun)}"
            for group, result in evaluation.whole(evaluation.variants[0]).items()
        )
        whole_model = "The study’s model carries its preparation and weights. See Provenance."
        return {
            "measures": f"{text.listing(titles)}. {resampling_phrase(evaluation)}.",
            "numbers": f"{'; '.join(numbers)}.",
            "specification": whole_model if methods else "",
        }

    @classmethod
    def audit(cls, evaluation: Evaluation, acquisition: pd.DataFrame) -> Audit:
        """Whether the way of recording would give a study's figures. `acquisition` is indexed by exam_id."""
        return Audit()

    def outcomes(self, truth: pd.Series) -> pd.Series | None:
        """Each row's outcome as a category, if there are any. The cohort is described by them."""
        return None

    def counted_outcomes(self) -> Sequence[str]:
        """Those of `outcomes` that the cohort's first table counts."""
        return self.target.classes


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


def subgroup_rows(evaluation: Evaluation, whole: Group) -> list[Row]:
    calibration = evaluation.results[whole].calibration
    parts = evaluation.subgroups(whole).items()
    return [Row(group.subgroup, group.level, result, calibration) for group, result in parts]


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


def cohort_phrase(split: str, patients: int, rows: int, row_noun: str = "examination") -> str:
    phrase = text.count(patients, f"{split} patient" if split != ALL and split.isalpha() else "patient")
    phrase += "" if split.isalpha() else f" of split {split}"
    return phrase + (f" with {text.count(rows, row_noun)}" if rows > patients else "")


def model_phrase(evaluation: Evaluation) -> str:
    return "the model" if len(evaluation.variants) == 1 else f"the variant {evaluation.variants[0]}"


def with_interval(result: Result, metric: Metric) -> str:
    """`0.841 (95% interval 0.801 to 0.882)`, naming the method unless it is the bootstrap."""
    figure = result.get(metric.name)
    method = "" if figure.method in text.USUAL_METHODS else f"{figure.method} "
    return format_metric(metric, figure, marked=False).replace("(", f"(95% {method}interval ")


def resampling_phrase(evaluation: Evaluation) -> str:
    resamples = text.count(evaluation.options.bootstrap, "resample")
    return f"Intervals are percentiles of {resamples} of patients (seed {evaluation.options.seed})"
