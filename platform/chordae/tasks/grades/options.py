"""`--grades LABEL=A,B,C` for anyone's predictions: it does what a column `grades_<label>` would."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from chordae.core.errors import InputError
from chordae.tables.header import normalise_name
from chordae.tables.table import Table
from chordae.tasks.classes.scores import ORDER_PREFIX
from chordae.tasks.grades.order import read_order, read_orders, write_order
from chordae.tasks.scores import TRUTH_PREFIX


def with_grades(tables: Sequence[Table], options: Sequence[str]) -> list[Table]:
    """An order that one table states holds for another that states none. An option replaces both."""
    given = {normalise_name(label): order for label, order in read_orders(options).items()}
    for label in given:
        if not any(table.find(TRUTH_PREFIX + label) for table in tables):
            raise InputError(f"--grades: {tables[0].path} has no column {TRUTH_PREFIX + label!r}.")
        columns = (normalise_name(name) for table in tables for name in table.columns)
        if not any(name.startswith(f"p_{label}_") for name in columns):
            raise InputError(f"--grades: {tables[0].path} needs a column p_{label}_<grade> for each grade.")
    stated = {label: stated_order(table, label) for table in tables for label in _stated(table) - {*given}}
    return [
        _stating(table, {k: v for k, v in stated.items() if k not in _stated(table)} | given)
        for table in tables
    ]


def stated_order(table: Table, label: str) -> tuple[str, ...]:
    text = table.text(column := ORDER_PREFIX + label)
    first = next(iter(text.dropna()), "")
    table.refuse(text.notna() & (text != first), column, "the order of the grades differs between rows")
    return read_order(first, f"{table.path}, column {text.name!r}")


def _stated(table: Table) -> set[str]:
    names = set(map(normalise_name, table.columns))
    labels = (name.removeprefix(TRUTH_PREFIX) for name in names if name.startswith(TRUTH_PREFIX))
    return {label for label in labels if ORDER_PREFIX + label in names}


def _stating(table: Table, orders: dict[str, tuple[str, ...]]) -> Table:
    columns = {
        table.find(ORDER_PREFIX + label) or ORDER_PREFIX + label: pd.Series(
            write_order(order), table.frame.index, "str"
        )
        for label, order in orders.items()
        if table.find(TRUTH_PREFIX + label)
    }
    return replace(table, frame=table.frame.assign(**columns)) if columns else table
