"""A label with ordered grades in a manifest."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from chordae.cohort.manifest import Manifest
from chordae.core.errors import InputError, first_few
from chordae.tables.coding import Coding, codes_for
from chordae.tables.table import Table
from chordae.tasks.classes.labels import MOST_CLASSES, ClassesLabels
from chordae.tasks.grades.order import SEVERITY, grade_key, grade_number, natural_order
from chordae.tasks.labels import is_mostly

if TYPE_CHECKING:
    from chordae.cohort.validation import DataCheck

_MOST_WITH_PLUS = 10
_WIDEST_GAP = 4  # in steps between neighbouring grades


class GradesLabels(ClassesLabels):
    needs_every_class = False  # its neighbours tell the head where a rare grade lies

    @classmethod
    def recognises(cls, table: Table, column: str) -> bool:
        """Words of severity, or numbers such as 2+. A few plain numbers could be any kind of label."""
        keys = table.stated(column).dropna().map(grade_key)
        is_word, is_number = keys.isin(SEVERITY), keys.map(grade_number).notna()
        if is_mostly(keys, is_word):
            return keys[is_word].nunique() >= 3 and natural_order(keys[is_word].unique()) is not None
        numbers = keys[is_number].unique()
        # One "90+" among ages is a fault.
        has_plus = len(numbers) <= _MOST_WITH_PLUS and any("+" in key for key in numbers)
        return has_plus and is_mostly(keys, is_number)

    @classmethod
    def classes_in(cls, table: Table, column: str) -> list[str]:
        """Lowest first."""
        text = table.stated(column).dropna()
        names = text.groupby(text.map(grade_key).to_numpy()).first().tolist()
        advice = f"the grades, lowest first, with --grades {column}=A,B,C"
        if (grades := natural_order(names)) is None:
            for is_usual in (text.map(grade_number).notna(), text.map(grade_key).isin(SEVERITY)):
                if is_usual.mean() > 0.5:
                    cause = f"not a grade like the others. Correct it, leave it empty, or list all {advice}"
                    table.refuse(~is_usual, column, cause)
            listed = first_few(names, MOST_CLASSES)
            raise InputError(f"{table.path}: the order of {column!r} is not plain ({listed}). List {advice}.")
        if not 2 <= len(grades) <= MOST_CLASSES:
            raise InputError(
                f"{table.path}: {column!r} has {len(grades)} different values, and grades are 2 to "
                f"{MOST_CLASSES}. Choose another kind, as in --label {column}:number, or list {advice}."
            )
        cause = "far from the other grades. If it means unknown, give it as --missing-code. Otherwise list"
        table.refuse(text.map(grade_key).isin(_far_off(grades)), column, f"{cause} {advice}")
        return grades

    def parse(self, table: Table) -> pd.Series:
        named = parse_grades(table, self.target.name, self.target.classes, self.coding)
        return named.astype(pd.CategoricalDtype(self.target.classes))

    def checks(self, manifest: Manifest) -> Iterator["DataCheck"]:
        from great_expectations import expectations as expect

        from chordae.cohort.validation import DataCheck

        label = self.target.name
        yield DataCheck(
            expect.ExpectColumnUniqueValueCountToBeBetween(column=label, min_value=2),
            rule=f"At least two grades of {label} occur",
            fault=f"{label!r} has fewer than two different grades, so nothing can be learnt",
        )


def parse_grades(table: Table, column: str, grades: Sequence[str], coding: Coding) -> pd.Series:
    """A column's cells in the spelling of `grades`, and NA where unknown."""
    text, spelling = table.text(column), {grade_key(name): name for name in grades}
    named = text.map({cell: spelling.get(grade_key(cell)) for cell in text.dropna().unique()}).astype("str")
    unlisted = without_codes(table, column, coding.missing_codes).stated(column).notna() & named.isna()
    table.refuse(unlisted, column, f"not one of the grades {first_few(grades, MOST_CLASSES)}")
    return named


def without_codes(table: Table, column: str, missing_codes: Sequence[float | str]) -> Table:
    """With empty cells in this column, in place of the user's codes for an unknown value."""
    if not (codes := list(map(grade_key, codes_for(missing_codes, column)))):
        return table
    text = table.text(column)
    known = text.mask(text.map(grade_key, na_action="ignore").isin(codes))
    return replace(table, frame=table.frame.assign(**{str(text.name): known}))


def _far_off(grades: list[str]) -> list[str]:
    """Codes such as 9 or -99, beyond a gap that is wider than all the other gaps together."""
    values = np.array(list(map(grade_number, grades)), float)
    if len(gaps := np.diff(values)) < 2 or np.isnan(gaps).any() or not gaps.any():
        return []
    widest = int(gaps.argmax())
    if gaps[widest] <= max(gaps.sum() - gaps[widest], _WIDEST_GAP * gaps[gaps > 0].min()):
        return []
    far = grades[: widest + 1] if abs(values[widest]) > abs(values[widest + 1]) else grades[widest + 1 :]
    return far if all(re.fullmatch(r"-.+|[789]+|9\d+", grade) for grade in far) else []
