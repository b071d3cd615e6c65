"""The `Findings` part of a task: which of an examination's predictions are results, and what each means.

`predict --dicom` writes them as a structured report. Nothing here knows DICOM's layout.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from chordae.tasks.scores import Scores
from chordae.tasks.task import TaskPart


class Code(NamedTuple):
    """A standard concept, by its keyword in `pydicom.sr.codes`, so that no code can be mistyped."""

    scheme: str
    keyword: str


Term = Code | str  # plain text gets a private code


class Unit(NamedTuple):
    ucum: str
    meaning: str


ZERO_TO_ONE = Unit("{0:1}", "range: 0:1")
NO_UNITS = Unit("1", "no units")


class Quantity(NamedTuple):
    """One whose value is missing is left out."""

    name: Term
    value: float
    unit: Unit
    method: Term | None = None


class Category(NamedTuple):
    name: Term
    value: Term


class Region(NamedTuple):
    """A structure in one recording."""

    path: str  # as in the manifest
    structure: str
    frame: int | None = None  # or else all of them


@dataclass(frozen=True)
class Finding:
    """All that is said of one label or structure."""

    name: str
    values: Sequence[Quantity | Category]
    site: Code | None = None  # only where the anatomy is known
    region: Region | None = None  # without one, it rests on all of the examination's recordings


class Findings(TaskPart):
    """The default gives each score as a plain number."""

    field = "findings"

    def values(self, row: pd.Series) -> Iterator[Quantity | Category]:
        """`row` is an examination's, in the table that `predict` gives. Its true label is no result."""
        scores = Scores.of(self.target)
        for output, column in zip(scores.outputs, scores.score_columns, strict=True):
            if column in row:
                yield Quantity(output, row[column], NO_UNITS)


def yes_or_no(name: Term, holds: object) -> Category:
    return Category(name, Code("SCT", "Yes" if holds else "No"))
