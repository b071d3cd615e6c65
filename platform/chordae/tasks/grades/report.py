"""The report's part on grades together. Each cut is in the binary part."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from chordae.evaluation.results import Result
from chordae.report import formatting as text
from chordae.report.blocks import Paragraph, Section
from chordae.report.page import Verdict
from chordae.tasks.classes.report import confusion_matrices
from chordae.tasks.classes.sample import CONFUSION
from chordae.tasks.evaluation import Evaluation
from chordae.tasks.grades.cuts import expected_grade
from chordae.tasks.grades.metrics import KAPPA
from chordae.tasks.report import Ranked, Report

RARE = 5  # patients of a grade
_DEFINITIONS = (
    "Quadratic kappa is 0 for calls at random and 1 for perfect ones, and an error costs the square of its "
    "size in grades. Spearman’s correlation is between the true and the expected grade. Each cut, “at least "
    "this grade”, is a binary label in the sections below. It is called where the called grade reaches it."
)


class GradesReport(Report):
    @classmethod
    def verdict(cls, evaluation: Evaluation) -> Verdict:
        usual = super().verdict(evaluation)
        warnings = [
            f"{group.label}: {warning}"
            for group, result in evaluation.leading.items()
            for warning in (*_about_agreement(result), *_about_rare_grades(evaluation, group.label))
        ]
        summary = usual.summary.replace(f"the {KAPPA.title}", f"the {KAPPA.title.lower()}")
        return Verdict(summary, [*warnings, *usual.warnings], usual.figures)

    @classmethod
    def sections(cls, evaluation: Evaluation) -> list[Section]:
        (performance,) = super().sections(evaluation)
        introduction = Paragraph(f"{_orders(evaluation)} {_DEFINITIONS}")
        return [
            Section("Grades", [introduction, *performance.blocks, *confusion_matrices(evaluation, "grade")])
        ]

    @classmethod
    def model_card(cls, evaluation: Evaluation, methods: Mapping[str, str]) -> dict[str, str]:
        rule = "A study’s model calls each grade about as often as it occurred in development." * bool(
            methods
        )
        return {
            "measures": "For grades: quadratic kappa, the share within one grade and Spearman’s correlation, "
            "with intervals by the jackknife over patients; and each cut as a binary label.",
            "output": f"A probability for each grade, and a call. {_orders(evaluation)} {rule}".strip(),
        }

    def ranked(self, rows: pd.DataFrame) -> list[Ranked]:
        _, truth, scores = zip(*super().ranked(rows), strict=True)
        return [Ranked(self.target.name, *(expected_grade(np.transpose(each)) for each in (truth, scores)))]

    def outcomes(self, truth: pd.Series) -> pd.Series:
        return (
            truth.astype("str")
            .astype(pd.CategoricalDtype(self.target.classes))
            .cat.remove_unused_categories()
        )


def _orders(evaluation: Evaluation) -> str:
    targets = (evaluation.predictions.target(group.label) for group in evaluation.leading)
    return " ".join(f"The grades of {each.name} are {' < '.join(each.classes)}." for each in targets)


def _about_agreement(result: Result) -> Iterator[str]:
    kappa = result.get(result.headline.name)
    if result.get("spearman").upper < 0:
        yield "the scores fall as the grade rises. Is the order of the grades reversed?"
    elif kappa.lower <= 0:
        yield "kappa’s interval reaches 0, so the calls are not shown to beat chance."
    elif kappa.value == 1:
        yield "every call is right. Rule out a leak of the label."
    if result.tables:
        counts = [
            result.tables[CONFUSION].groupby(side, sort=False)["n"].sum() for side in ("truth", "called")
        ]
        if len(never := counts[0].index[(counts[0] >= RARE) & (counts[1] == 0)]):
            yield f"the model never calls {text.listing(never, 'or')}. See the confusion matrix."


def _about_rare_grades(evaluation: Evaluation, label: str) -> Iterator[str]:
    grades, rows = evaluation.predictions.target(label).classes, evaluation.model.rows
    patients = rows.groupby(f"y_{label}")["patient_id"].nunique().reindex(grades, fill_value=0)
    if len(rare := patients.index[patients < RARE]):
        yield (
            f"fewer than {RARE} of these patients have the grade {text.listing(rare, 'or')}, so little is "
            "known of how the model calls it. Consider joining a rare grade with its neighbour."
        )
