"""Tables on their way in, as paths or DataFrames, and the options that say how their values are coded."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeAlias, overload

import pandas as pd

from chordae.api.arguments import Pairs, PathLike, as_list, as_path
from chordae.core.errors import InputError
from chordae.core.params import parse_section
from chordae.core.privacy import PRIVATE, narrow_umask
from chordae.tables.coding import Coding
from chordae.tables.reading import table_of
from chordae.tables.table import Table

TableLike: TypeAlias = PathLike | pd.DataFrame
# For every column, such as -99, or for one, such as "age=-99" or {"age": -99}.
Codes = str | int | float | Sequence[str | int | float] | Mapping[str, str | int | float] | None


@overload
def as_table(given: TableLike, name: str) -> Path | Table: ...
@overload
def as_table(given: None, name: str) -> None: ...
def as_table(given: TableLike | None, name: str) -> Path | Table | None:
    if not isinstance(given, pd.DataFrame):
        return as_path(given)
    named = [level for level in given.index.names if level is not None and level not in given.columns]
    return table_of(given.reset_index(named) if named else given, f"DataFrame {name}")


def path_of(table: Path | Table) -> Path:
    return table.path if isinstance(table, Table) else table


def protect_copies_of(*tables: TableLike | None) -> None:
    """Nothing tells who may read a DataFrame's source, so only its owner may read what is written from it."""
    if any(isinstance(table, pd.DataFrame) for table in tables):
        narrow_umask(PRIVATE)


def coding_of(missing_code: Codes, true_value: Codes, kind: Pairs = None) -> Coding:
    pairs = [each.rpartition("=") for each in as_list(kind)]
    if not all(column for column, _, _ in pairs):
        raise InputError("--kind: expected COLUMN=number or COLUMN=category.")
    declared = {
        "missing_codes": as_list(missing_code),
        "true_values": as_list(true_value),
        "kinds": {column: value for column, _, value in pairs},
    }
    return parse_section(Coding, declared, "the options")
