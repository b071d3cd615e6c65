"""The report's part on exclusive classes together. Each class against the rest is in the binary part."""

from collections.abc import Iterator, Mapping

import pandas as pd

from chordae.report import formatting as text
from chordae.report.blocks import Section, Table
from chordae.report.page import Verdict
from chordae.tasks.binary.report.warnings import against_majority
from chordae.tasks.classes.sample import CONFUSION
from chordae.tasks.evaluation import Evaluation
from chordae.tasks.report import Report


class ClassesReport(Report):
    @classmethod
    def verdict(cls, evaluation: Evaluation) -> Verdict:
        """The classes' AUROCs give the summary."""
        return Verdict("", list(against_majority(evaluation)), super().verdict(evaluation).figures)

    @classmethod
    def sections(cls, evaluation: Evaluation) -> list[Section]:
        (performance,) = super().sections(evaluation)
        return [Section("Classes", [*performance.blocks, *confusion_matrices(evaluation, "class")])]

    @classmethod
    def model_card(cls, evaluation: Evaluation, methods: Mapping[str, str]) -> dict[str, str]:
        return {}

    def outcomes(self, truth: pd.Series) -> pd.Series:
        return truth.astype("str")


def confusion_matrices(evaluation: Evaluation, noun: str) -> Iterator[Table]:
    model = evaluation.model
    scope = [f"variant {model.variant}"] * (len(evaluation.variants) > 1)
    scope += [f"{model.split} split"] * (len(evaluation.splits) > 1)
    for group, result in evaluation.leading.items():
        if result.tables:
            by_truth = result.tables[CONFUSION].groupby("truth", sort=False)
            rows = [[truth, *map(text.count, row["n"])] for truth, row in by_truth]
            header = [f"True {noun}", *(f"Called {name}" for name, *_ in rows)]
            subject = f"{group.label} ({', '.join(scope)})" if scope else group.label
            yield Table(header, rows, f"Confusion matrix of {subject}.")
