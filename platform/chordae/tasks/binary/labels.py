"""A binary label in a manifest: 1, 0 or unknown."""

import pandas as pd

from chordae.core.errors import InputError
from chordae.report.formatting import count
from chordae.tables.table import Table, binary_value
from chordae.tasks.labels import Labels


class BinaryLabels(Labels):
    @classmethod
    def recognises(cls, table: Table, column: str) -> bool:
        return None not in map(binary_value, table.stated(column).dropna().unique())

    @property
    def classes(self) -> dict[int, str]:
        return {0: "negative", 1: "positive"}

    def parse(self, table: Table) -> pd.Series:
        try:
            return table.binary(self.target.name)
        except InputError as error:
            raise InputError(f"{error} If these are classes, list them under data.classes.") from None

    def events(self, examinations: pd.DataFrame) -> str:
        return f"{count(int(examinations[self.target.name].sum()), 'event')} of {self.target.name}"
