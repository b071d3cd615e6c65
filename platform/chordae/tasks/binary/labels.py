"""A binary label in a manifest: 1, 0 or unknown."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from chordae.cohort.manifest import Manifest
from chordae.core.errors import InputError
from chordae.report.formatting import count
from chordae.tables.table import Table, binary_value
from chordae.tasks.labels import Labels

if TYPE_CHECKING:
    from chordae.cohort.validation import Check


class BinaryLabels(Labels):
    @classmethod
    def recognises(cls, table: Table, column: str) -> bool:
        return None not in map(binary_value, table.stated(column).dropna().unique())

    @property
    def classes(self) -> dict[Any, str]:
        """Each value that the column can hold, with its name."""
        return {0: "negative", 1: "positive"}

    def parse(self, table: Table) -> pd.Series:
        try:
            return table.binary(self.target.name)
        except InputError as error:
            raise InputError(f"{error} If these are classes, list them under data.classes.") from None

    def checks(self, manifest: Manifest, covariates: Sequence[str]) -> Iterable["Check"]:
        from chordae.cohort.expectations import class_checks

        return class_checks(manifest.rows, self.target.name, self.classes, covariates)

    def strata(self, rows: pd.DataFrame) -> pd.Series:
        return rows[self.target.name]

    def split_checks(self, examinations: pd.DataFrame, in_split: pd.Series, split: str) -> Iterable["Check"]:
        from chordae.cohort.expectations import every_class_in_split

        return [every_class_in_split(examinations[self.target.name].where(in_split), self.classes, split)]

    def summary(self, examinations: pd.DataFrame) -> str:
        from chordae.cohort.expectations import class_counts

        return class_counts(examinations[self.target.name], self.classes)

    def events(self, examinations: pd.DataFrame) -> str | None:
        return f"{count(int(examinations[self.target.name].sum()), 'event')} of {self.target.name}"
