"""Chooses `data.unknown_labels` by the empty cells of a new study's labels."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from chordae.cohort.units import RECORDING
from chordae.core.errors import first_few
from chordae.report.formatting import count, listing
from chordae.tasks.data import Data


def declare_unknown_labels(section: dict[str, Any], labels: pd.DataFrame, data: Data) -> Iterator[str]:
    """Write it into the `data` section that `data` came from. `labels` have a row for each recording.

    One of several labels is often missing, and so is one recording's. An examination's only label is not, and
    its empty cell may stand for a negative. That is left for validation to refuse.
    """
    empty = labels.isna()
    is_usual = len(data.labels) > 1 or section.get("unit") == RECORDING
    if not empty.any(axis=None) or not (is_usual or data.unknown_labels):
        return
    section["unknown_labels"] = True
    unknown = [f"{name} in {count(n, RECORDING)}" for name, n in empty.sum().items() if n]
    yield (
        f"Unknown, so left out of that label's loss and figures, but still scored: {listing(unknown)}. "
        "data.unknown_labels allows this. An empty cell is never taken for a negative."
    )
    if len(data.labels) > 1 and len(bare := empty.index[empty.all(axis=1)]):
        yield f"No label at all, so only scored: row {first_few(bare)}."
