"""Chooses `data.unit` by how the labels vary within examinations. A typing error must not choose it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from chordae.cohort.manifest import standard_columns
from chordae.cohort.units import EXAMINATION, RECORDING, Unit
from chordae.report.formatting import count, listing
from chordae.tables.table import Table
from chordae.tasks.data import Data
from chordae.tasks.manifest import typed_labels
from chordae.tasks.unknown_labels import declare_unknown_labels

# A label plainly belongs to recordings if it varies in so many of the examinations that have several.
_FEWEST_VARYING, _LEAST_SHARE = 3, 0.1


@dataclass(frozen=True)
class Variation:
    """Of one label, within examinations."""

    label: str
    varying: int  # examinations
    possible: int  # those with two or more labelled recordings
    odd_rows: pd.Series  # which differ from most of their examination
    by_date: bool  # whether the recordings of one day agree, as those of visits without an exam_id would

    @classmethod
    def of(cls, values: pd.Series, rows: pd.DataFrame) -> "Variation":
        exams, days = rows["exam_id"].to_numpy(), rows["acquired_at"].dt.date.to_numpy()
        by_exam, by_day = values.groupby(exams), values.groupby([exams, days], dropna=False)
        alike = values.groupby([exams, values.to_numpy()]).transform("size")
        return cls(
            str(values.name),
            varying=int((by_exam.nunique() > 1).sum()),
            possible=int((by_exam.count() > 1).sum()),
            odd_rows=2 * alike <= by_exam.transform("count"),
            by_date=by_day.nunique().max() == 1 < by_day.count().max(),
        )

    @property
    def is_plain(self) -> bool:
        return self.varying >= max(_FEWEST_VARYING, _LEAST_SHARE * self.possible) and not self.by_date

    @property
    def extent(self) -> str:
        return f"{self.varying:,} of {count(self.possible, 'examination')} with several recordings"


def declare_unit(section: dict[str, Any], table: Table, data: Data, asked: Unit | None) -> list[str]:
    """Write the unit, and whether labels may be unknown, into the `data` section that `data` came from.

    Says, in lines, what follows.
    """
    if not data.labels and asked != RECORDING:
        return []
    labels, rows = typed_labels(table, data), pd.DataFrame(standard_columns(table))
    variations = [Variation.of(labels[name], rows) for name in labels]
    if (asked or data.unit) != RECORDING:
        for each in variations:
            if each.varying and (asked == EXAMINATION or not each.is_plain):
                table.refuse(each.odd_rows, each.label, _ways_out(each))
        if not any(each.varying for each in variations):
            return list(declare_unknown_labels(section, labels, data))
    section["unit"] = RECORDING
    return [*_consequences(variations), *declare_unknown_labels(section, labels, data)]


def _ways_out(found: Variation) -> str:
    mend = "tell the visits apart with an exam_id column"
    mend = f"It changes with the date: {mend}" if found.by_date else f"Correct these rows, or {mend}"
    return (
        f"one examination has different values of this label (it varies in {found.extent}). {mend}. "
        f"Or, if each recording has a label of its own, give --unit {RECORDING}"
    )


def _consequences(variations: list[Variation]) -> Iterator[str]:
    varying = [f"{each.label} varies in {each.extent}" for each in variations if each.varying]
    reason = f", since {listing(varying)}" if varying else ""
    yield (
        f"Unit: {RECORDING}{reason}. Each recording is a case, whose exam_id is its path. "
        "Splits, folds and intervals are still by patient."
    )
    if constant := [each.label for each in variations if each.possible and not each.varying]:
        yield (
            f"The same throughout an examination, so repeated on each recording, and predicted from that "
            f"recording alone: {listing(constant)}."
        )
