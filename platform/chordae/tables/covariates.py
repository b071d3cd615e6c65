"""Reads a covariate as numbers or as categories."""

import re
from collections import Counter

import pandas as pd

from chordae.tables.coding import Coding, Kind, codes_for
from chordae.tables.column_names import AGE, meaning_of, names_codes, names_regions, names_versions
from chordae.tables.missing_codes import suspected_codes
from chordae.tables.numbers import is_number
from chordae.tables.table import MISSING_MARKERS, Table, binary_value

_NUMBER_LIKE = r"[-+−]?[\d.,\s]+([eE][-+]?\d+)?"
_WHOLE = r"-?\d+(\.0)?"
_FEW = 10  # different values
_MOST_LEVELS = 50


def covariate(table: Table, name: str, coding: Coding, *, mixed_levels: bool = False) -> pd.Series:
    """Floats or text, NA where missing.

    A column is numbers if most of its cells are, so that a stray word is an error and does not turn them
    into categories. With `mixed_levels`, a few values such as 1, 2 and `3 or more` are categories.
    """
    kind = coding.kind_of(name, str(table.text(name).name)) or _kind(table.stated(name), mixed_levels)
    return _categories(table, name, coding) if kind == "category" else coded_numbers(table, name, coding)


def most_levels(patients: int) -> int:
    """A covariate with more categories than this could identify patients."""
    return min(_MOST_LEVELS, max(patients // 2, 4))


def holds_codes(stated: pd.Series) -> bool:
    """Whether a column's name, or the way its numbers are written, shows that they are no amounts."""
    name, counts = str(stated.name), stated.value_counts()
    spellings = counts.index.to_series()
    if names_codes(name):
        return names_versions(name) or not spellings.str.fullmatch(r"-?\d*[.,]\d*[1-9]\d*").any()
    if spellings.str.fullmatch(r"\d+").all():
        return meaning_of(name) != AGE and bool(spellings.str.match(r"0\d").any())
    # Versions 1.1 and 1.10 both recur. In a measurement that was typed by hand, 1.10 is a stray.
    versions = spellings[spellings.str.fullmatch(r"\d+\.[1-9]\d*") & (counts > 1)]
    return len(counts) <= _FEW and bool(versions.str.rstrip("0").duplicated().any())


def _kind(stated: pd.Series, mixed_levels: bool) -> Kind:
    if not stated.count():
        return "number"
    if holds_codes(stated):
        return "category"
    if mixed_levels:
        numeric = is_number(stated.dropna().drop_duplicates())
        return "number" if numeric.all() or (len(numeric) > _FEW and numeric.mean() > 0.8) else "category"
    return "number" if stated.dropna().str.fullmatch(_NUMBER_LIKE).mean() >= 0.5 else "category"


def coded_numbers(table: Table, name: str, coding: Coding) -> pd.Series:
    """NaN where missing. A value that looks like a code for that is refused, unless it is declared."""
    values = table.numbers(name, coding.missing_codes)
    declared = list(map(float, codes_for(coding.true_values, name, str(values.name))))
    undeclared = values.mask(values.isin(declared)) if declared else values
    for code in suspected_codes(undeclared, coding.quantiles_of(name)):
        entry = f"{name}={code:.10g}"
        cause = (
            f"{code:.10g} stands apart from the other values, like a code for an unknown one. If it is, "
            f"empty these cells or give --missing-code {entry!r}. If it is a value, give --true-value "
            f"{entry!r}. A study and its model take {entry!r} from data.missing_codes or data.true_values"
        )
        table.refuse(values == code, name, cause)
    return values


def _categories(table: Table, name: str, coding: Coding) -> pd.Series:
    written = table.text(name)
    counts = Counter(written.dropna().tolist())
    stated = [cell for cell in counts if cell.lower() not in MISSING_MARKERS]
    if _na_is_a_level(name, stated):
        stated += [cell for cell in counts if cell.lower() == "na"]
    if codes := list(map(float, codes_for(coding.missing_codes, name, str(written.name)))):
        stated = [cell for cell in stated if pd.to_numeric(cell, errors="coerce") not in codes]
    # pandas saves site 12 as 12.0 once the column has a gap.
    whole = not names_versions(name) and all(re.fullmatch(_WHOLE, cell) for cell in stated)
    spellings = {cell: cell.removesuffix(".0") if whole else cell for cell in stated}
    # Levels that differ only in letter case are one level, under its commonest spelling.
    ranked = sorted(stated, key=lambda cell: (-counts[cell], cell), reverse=True)
    commonest = {spellings[cell].casefold(): spellings[cell] for cell in ranked}
    levels = {cell: commonest[spelling.casefold()] for cell, spelling in spellings.items()}
    return pd.Series(list(map(levels.get, written.tolist())), written.index, "str", written.name)


def _na_is_a_level(name: str, levels: list[str]) -> bool:
    """North America or Namibia, as opposed to what R writes for a missing value."""
    if names_regions(name):
        return not is_number(pd.Series(levels, dtype="str")).any()
    return all(
        re.fullmatch("(?![IVX]+$|(?:FE)?MALE$)(?:[A-Z]{2,5}|[A-Za-z]{2})", level)
        and binary_value(level) is None
        for level in levels
    )
