"""A number's results: its estimate, its prediction interval, and its calls at any cut-offs."""

from collections.abc import Iterator

import pandas as pd

from chordae.evaluation.conformal import LEVEL
from chordae.tables.header import normalise_name
from chordae.tasks.findings import Category, Findings, Quantity, Unit, yes_or_no
from chordae.tasks.number.cut_offs import stated_cut_offs
from chordae.tasks.number.scores import NumberScores

_UNIT = Unit("{label}", "unit of the training labels")  # a manifest does not name it


class NumberFindings(Findings):
    def values(self, row: pd.Series) -> Iterator[Quantity | Category]:
        scores = NumberScores(self.target)
        yield Quantity("Estimate", row[scores.score_columns[0]], _UNIT)
        for side, column in zip(("Lower", "Upper"), scores.interval_columns, strict=True):
            if column in row:
                yield Quantity(f"{side} limit of the {LEVEL:.0%} prediction interval", row[column], _UNIT)
        cells = row.rename(normalise_name)
        for cut_off in stated_cut_offs(self.target.name, row.index):
            side = cut_off.side.replace("_", " ")
            yield yes_or_no(f"Estimate {side} {cut_off.value:g}", cells[normalise_name(cut_off.call_column)])
