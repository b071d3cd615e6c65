"""A number in a manifest, or in the column of truth of a predictions table."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pandas as pd

from chordae.cohort.manifest import Manifest
from chordae.tables.coding import Coding
from chordae.tables.covariates import coded_numbers
from chordae.tables.numbers import is_number
from chordae.tables.table import Table
from chordae.tasks.labels import Labels, is_mostly

if TYPE_CHECKING:
    from chordae.cohort.validation import DataCheck

_NUMBER = r"[-+−]?\d[\d.,]*"
# What people type in place of a plain number, and what to do about it.
_NEARLY_NUMBERS = {
    rf"{_NUMBER}\s*(?:-|–|to)\s*{_NUMBER}\s*%?": "a range. Give one value, such as its middle",
    rf"(?:[<>]=?|[≤≥~≈])\s*{_NUMBER}\s*%?|{_NUMBER}\+": "a bound, not a value. Give one, or empty the cell",
    rf"{_NUMBER}\s*(?:[%°µ]|[a-df-zA-DF-Z])[%°µ²a-zA-Z/^23 ]*": (
        "not a number. If that is a unit, remove it, and give every row in the same one"
    ),
}
# More different values than these are no classes or grades. Nor are fewer, if they have decimals.
_MANY_VALUES, _MANY_DECIMALS = 20, 10
_STRATA, _PATIENTS_A_STRATUM = 4, 10


def read_number(table: Table, column: str, coding: Coding) -> pd.Series:
    """NaN where unknown. A value such as -99 that stands apart is refused, unless `coding` declares it."""
    words = (stated := table.stated(column).dropna())[~is_number(stated)]
    for pattern, cause in _NEARLY_NUMBERS.items():
        table.refuse(words.str.fullmatch(pattern), column, cause)
    return coded_numbers(table, column, coding)


class NumberLabels(Labels):
    @classmethod
    def recognises(cls, table: Table, column: str) -> bool:
        """A stray word or a unit is a fault for `parse` to name, and must not turn numbers into classes."""
        stated = table.stated(column).dropna()
        numeric = is_number(stated) | stated.str.fullmatch("|".join(_NEARLY_NUMBERS))
        numbers = stated[numeric]
        has_decimals = numbers.str.contains(r"\d[.,]\d*[1-9]").any()
        many = numbers.nunique() > (_MANY_DECIMALS if has_decimals else _MANY_VALUES)
        return many and is_mostly(stated, numeric)

    def parse(self, table: Table) -> pd.Series:
        return read_number(table, self.target.name, self.coding)

    def checks(self, manifest: Manifest) -> Iterator["DataCheck"]:
        from great_expectations.expectations import ExpectColumnUniqueValueCountToBeBetween

        from chordae.cohort.validation import DataCheck

        label = self.target.name
        yield DataCheck(
            ExpectColumnUniqueValueCountToBeBetween(column=label, min_value=2),
            rule=f"{label} varies",
            fault=f"{label!r} has the same value in every row that has one, so nothing can be learnt",
        )

    def strata(self, rows: pd.DataFrame) -> pd.Series | None:
        """The quartiles of each patient's mean, or fewer parts in a small cohort."""
        means = rows[self.target.name].groupby(rows["patient_id"].to_numpy()).mean()
        if (parts := min(_STRATA, means.count() // _PATIENTS_A_STRATUM)) < 2:
            return None
        part = (parts * (means.rank() - 0.5) / means.count()) // 1
        return rows["patient_id"].map(part).astype(pd.CategoricalDtype([*map(float, range(parts))]))
