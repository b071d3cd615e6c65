"""A label with several classes in a manifest."""

import pandas as pd

from chordae.tables.numbers import is_number
from chordae.tables.table import Table, binary_value
from chordae.tasks.data import NORMAL_CLASSES
from chordae.tasks.labels import Labels, is_mostly

MOST_CLASSES = 20


class ClassesLabels(Labels):
    has_classes = True

    @classmethod
    def recognises(cls, table: Table, column: str) -> bool:
        if is_mostly(stated := table.stated(column).dropna(), is_number(stated)):
            return False
        names = cls.classes_in(table, column)
        # A stray word beside yes and no is a fault, and must not become a class.
        truths = set(map(binary_value, names))
        return 2 <= len(names) <= MOST_CLASSES and None in truths and not truths >= {0, 1}

    @classmethod
    def classes_in(cls, table: Table, column: str) -> list[str]:
        """In alphabetical order, after any that means "no finding"."""
        text = table.stated(column).dropna()
        names = text.groupby(text.str.casefold().to_numpy()).first()
        return sorted(names, key=lambda name: (name.casefold() not in NORMAL_CLASSES, name.casefold()))

    @property
    def classes(self) -> dict[str, str]:
        return {name: name for name in self.target.classes}

    def parse(self, table: Table) -> pd.Series:
        label, classes = self.target.name, self.target.classes
        named = table.text(label).str.casefold().map({each.casefold(): each for each in classes})
        unlisted = table.stated(label).notna() & named.isna()
        table.refuse(unlisted, label, f"not one of the classes {', '.join(classes)}")
        return named.astype(pd.CategoricalDtype(classes))
