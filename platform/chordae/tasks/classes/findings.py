"""The results of exclusive classes: the one that is called, and the risk of each."""

from collections.abc import Iterator

import pandas as pd

from chordae.tasks.binary.findings import risk_and_score
from chordae.tasks.findings import Category, Findings, Quantity
from chordae.tasks.scores import Scores


class ClassesFindings(Findings):
    called = "Class"

    def values(self, row: pd.Series) -> Iterator[Quantity | Category]:
        scores = Scores.of(self.target)
        if scores.call_column in row:
            yield Category(self.called, str(row[scores.call_column]))
        for name, output in zip(self.target.classes, scores.outputs, strict=True):
            yield from risk_and_score(row, output, f" of {name}")
