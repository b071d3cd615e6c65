"""The `labels` part of a task: reading and checking a manifest's labels, and their strata for splits."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import pandas as pd

from chordae.cohort.manifest import Manifest
from chordae.tables.coding import UNDECLARED, Coding
from chordae.tables.table import Table
from chordae.tasks.task import TASKS, TaskPart

if TYPE_CHECKING:  # Great Expectations takes seconds to import, so a task imports it inside its checks
    from chordae.cohort.validation import DataCheck


@dataclass(frozen=True)
class Labels(TaskPart):
    """A label in the manifest's column `target.name`, one value an examination. Only `parse` is required."""

    field = "labels"
    coding: Coding = UNDECLARED  # the user's codes for an unknown value
    has_classes: ClassVar[bool] = False  # whether `data.classes` lists its values
    needs_every_class: ClassVar[bool] = True  # whether each of `classes` must occur in every split
    refused_params: ClassVar[Mapping[str, str]] = {}  # by key, such as "search.grid", why it cannot be set
    # For the model card.
    labelled: ClassVar[str] = "for {labels}"
    none_unknown: ClassVar[str] = "No label is unknown."

    @classmethod
    def recognises(cls, table: Table, column: str) -> bool:
        """Whether the column is plainly of this kind. If two kinds say so, `init` asks the user."""
        return False

    @classmethod
    def classes_in(cls, table: Table, column: str) -> list[str]:
        """What `init` writes under `data.classes`."""
        return []

    @property
    def classes(self) -> Mapping[Any, str]:
        """Each value that `parse` can give, with its name, if they are few."""
        return {}

    def parse(self, table: Table) -> pd.Series:
        """Floats, or the categories of `target.classes`; NA where unknown. Bad cells go to `table.refuse`."""
        raise NotImplementedError

    def unknown(self, index: pd.Index) -> pd.Series:
        """As `parse` would give empty cells."""
        dtype = pd.CategoricalDtype(self.target.classes) if self.target.classes else float
        return pd.Series(float("nan"), index, dtype)

    def checks(self, manifest: Manifest) -> Iterable["DataCheck"]:
        """Beyond those of `classes`, and that a label is filled in and the same within an examination."""
        return ()

    def strata(self, rows: pd.DataFrame) -> pd.Series | None:
        """What splits and folds keep in proportion: 0 or 1, or categories. None balances nothing."""
        return rows[self.target.name] if self.classes else None

    def events(self, examinations: pd.DataFrame) -> str | None:
        """For the model card's account of the training data, such as "9 events of tb"."""
        return None


class FileLabels(Labels):
    """Labels that belong to each recording and lie in files of their own. They have no `parse`.

    A study's targets share their files, so the first target reads, checks and describes them for all.
    """

    reserved_columns: ClassVar[tuple[str, ...]] = ()  # of the manifest: no covariate may have these names
    other_columns: ClassVar[tuple[str, ...]] = ()  # which it reads too

    @classmethod
    def found_in(cls, table: Table) -> bool:
        raise NotImplementedError

    @classmethod
    def path_column(cls, table: Table) -> str | None:
        """The column that names the files, so that they are copied and protected with the recordings."""
        raise NotImplementedError

    @classmethod
    def declare(cls, section: dict[str, Any], options: Sequence[str], known: Mapping[str, str]) -> None:
        """Write the `--label` options into the task's section of `data`. `known` is the data set's own."""
        raise NotImplementedError

    def describe(self) -> list[str]:
        """What is read from the files, in lines for the user."""
        return []

    def examine(self, table: Table, rows: pd.DataFrame, folder: Path) -> Manifest:
        """A row a recording, with its labels in `Manifest.files`. `rows` are the table's, typed."""
        raise NotImplementedError

    def faults(self, manifest: Manifest) -> pd.Series:
        """By row, why a recording's labels cannot be used, or NA."""
        raise NotImplementedError


def is_mostly(cells: pd.Series, marked: pd.Series) -> bool:
    """Whether so many cells, or so many of their different values, are marked that the others are faults.

    A word such as "not done" may fill a third of a column of numbers, but it is only one of its values.
    """
    return bool(max(marked.mean(), marked[~cells.duplicated()].mean()) >= 0.8)


def file_label_kinds() -> dict[str, type[FileLabels]]:
    return {kind: labels for kind in TASKS if issubclass(labels := Labels.for_kind(kind), FileLabels)}
