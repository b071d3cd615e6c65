"""A label with ordered grades in a manifest."""

from chordae.tables.table import Table
from chordae.tasks.classes.labels import ClassesLabels


class GradesLabels(ClassesLabels):
    @classmethod
    def recognises(cls, table: Table, column: str) -> bool:
        return set(table.stated(column).dropna()) == {"mild", "moderate", "severe"}
