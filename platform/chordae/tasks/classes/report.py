"""The report's part on exclusive classes together. Each class against the rest is in the binary part."""

from collections.abc import Mapping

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
        (performance,), model = super().sections(evaluation), evaluation.model
        scope = [f"variant {model.variant}"] * (len(evaluation.variants) > 1)
        scope += [f"{model.split} split"] * (len(evaluation.splits) > 1)
        matrices = [
            _confusion(
                result.tables[CONFUSION], f"{group.label} ({', '.join(scope)})" if scope else group.label
            )
            for group, result in evaluation.leading.items()
            if result.tables
        ]
        return [Section("Classes", [*performance.blocks, *matrices])]

    @classmethod
    def model_card(cls, evaluation: Evaluation, methods: Mapping[str, str]) -> dict[str, str]:
        return {}

    def outcomes(self, truth: pd.Series) -> pd.Series:
        return truth.astype("str")


def _confusion(cells: pd.DataFrame, subject: str) -> Table:
    rows = [[truth, *map(text.count, row["n"])] for truth, row in cells.groupby("truth", sort=False)]
    header = ["True class", *(f"Called {name}" for name, *_ in rows)]
    return Table(header, rows, f"Confusion matrix of {subject}.")
