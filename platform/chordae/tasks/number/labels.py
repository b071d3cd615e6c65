"""A number in a manifest."""

import pandas as pd

from chordae.tables.table import Table
from chordae.tasks.labels import Labels


class NumberLabels(Labels):
    @classmethod
    def recognises(cls, table: Table, column: str) -> bool:
        return table.is_numeric(column) and table.numbers(column).nunique() > 20

    def parse(self, table: Table) -> pd.Series:
        return table.numbers(self.target.name)
