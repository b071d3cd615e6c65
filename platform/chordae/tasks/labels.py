"""The `labels` part of a task: reading and checking a manifest's labels, and their strata for splits."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import pandas as pd

from chordae.cohort.manifest import Manifest
from chordae.tables.table import Table
from chordae.tasks.task import TASKS, TaskPart

if TYPE_CHECKING:  # Great Expectations takes seconds to import, so a task imports it inside its checks
    from chordae.cohort.validation import Check


class Labels(TaskPart):
    """A label in the manifest's column `target.name`, one value an examination. Only `parse` is required."""

    field = "labels"
    has_classes: ClassVar[bool] = False  # whether `data.classes` lists its values
    derives_labels: ClassVar[bool] = False  # whether a pipeline may report further labels made from it
    refused_params: ClassVar[Mapping[str, str]] = {}  # by key, such as "search.grid", why it cannot be set
    # For the model card.
    labelled: ClassVar[str] = "for {labels}"
    none_unknown: ClassVar[str] = "Every examination has its labels."

    @classmethod
    def recognises(cls, table: Table, column: str) -> bool:
        """Whether the column is plainly of this kind. If two kinds say so, `init` asks the user."""
        return False

    @classmethod
    def classes_in(cls, table: Table, column: str) -> list[str]:
        """What `init` writes under `data.classes`."""
        return []

    @property
    def dtype(self) -> pd.CategoricalDtype | type:
        """Of what `parse` gives."""
        return float

    def parse(self, table: Table) -> pd.Series:
        """The typed column, NA where unknown. A bad cell is refused with `table.refuse`."""
        raise NotImplementedError

    def checks(self, manifest: Manifest, covariates: Sequence[str]) -> Iterable["Check"]:
        """Beyond the checks that every label gets: filled in, and the same within an examination."""
        return ()

    def strata(self, rows: pd.DataFrame) -> pd.Series | None:
        """What splits and folds keep in proportion: 0 or 1, or categories. None balances nothing."""
        return None

    def split_checks(self, examinations: pd.DataFrame, in_split: pd.Series, split: str) -> Iterable["Check"]:
        """What a split must hold. Where no label says, it must only have patients."""
        return ()

    def summary(self, examinations: pd.DataFrame) -> str | None:
        """For `chordae validate`, such as "31 negative, 9 positive"."""
        return f"known in {examinations[self.target.name].count()} examinations"

    def events(self, examinations: pd.DataFrame) -> str | None:
        """For the model card's account of the training data, such as "9 events of tb"."""
        return None


class FileLabels(Labels):
    """Labels that belong to each recording and lie in files of their own. They have no `parse`."""

    reserved_columns: ClassVar[tuple[str, ...]] = ()  # of the manifest: no covariate may have these names
    other_columns: ClassVar[tuple[str, ...]] = ()  # which it reads too

    @classmethod
    def found_in(cls, table: Table) -> bool:
        raise NotImplementedError

    @classmethod
    def path_column(cls, table: Table) -> str | None:
        """The column that names the files, so that they are copied and protected with the recordings."""
        raise NotImplementedError

    def examine(self, table: Table, rows: pd.DataFrame, folder: Path) -> Manifest:
        """A row a recording, with its labels in `Manifest.files`. `rows` are the table's, typed."""
        raise NotImplementedError

    def faults(self, manifest: Manifest) -> pd.Series:
        """By row, why a recording's labels cannot be used, or NA."""
        raise NotImplementedError

    def summary(self, examinations: pd.DataFrame) -> None:
        return None


def file_label_kinds() -> dict[str, type[FileLabels]]:
    return {kind: labels for kind in TASKS if issubclass(labels := Labels.for_kind(kind), FileLabels)}
