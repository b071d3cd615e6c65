"""A binary label's results: its risk, and its call with the score and threshold that decide it."""

from collections.abc import Iterator

import pandas as pd

from chordae.tasks.findings import ZERO_TO_ONE, Category, Code, Findings, Quantity


class BinaryFindings(Findings):
    def values(self, row: pd.Series) -> Iterator[Quantity | Category]:
        name = self.target.name
        yield from risk_and_score(row, name)
        if f"call_{name}" in row:
            yield Category("Call", Code("SCT", "Positive" if row[f"call_{name}"] else "Negative"))
        if f"threshold_{name}" in row:
            yield Quantity("Threshold of the raw score", row[f"threshold_{name}"], ZERO_TO_ONE)


def risk_and_score(row: pd.Series, output: str, suffix: str = "") -> Iterator[Quantity]:
    """A model with no calibrator has only the raw score, which must not pass for a risk."""
    if calibrated := f"raw_{output}" in row:
        yield Quantity(f"Calibrated risk{suffix}", row[f"p_{output}"], ZERO_TO_ONE)
    yield Quantity(f"Raw score{suffix}", row[f"raw_{output}" if calibrated else f"p_{output}"], ZERO_TO_ONE)
