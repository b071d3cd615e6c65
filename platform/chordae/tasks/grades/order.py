"""The order of grades: as a user or a table states it, or as their names plainly give it."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from chordae.core.errors import InputError
from chordae.tables.header import normalise_name

_NUMBER = re.compile(r"([+-]?(?:\d+(?:[.,]\d+)?|[.,]\d+)(?:[eE][+-]\d+)?)\s*(\+?)")  # 1+ lies between 1 and 2


def _scale(words: str) -> dict[str, int]:
    return {word: rank for rank, synonyms in enumerate(words.split()) for word in synonyms.split("|")}


SEVERITY = _scale(
    "none|no|absent|normal trace|trivial|minimal mild mild_to_moderate|mild_moderate moderate "
    "moderate_to_severe|moderate_severe|moderately_severe severe very_severe|massive torrential"
)
_SCALES = (
    SEVERITY,
    _scale("low medium|intermediate|moderate high"),
    _scale("0 i ii iii iv v vi vii viii ix x"),
)


def grade_key(name: str) -> str:
    """The same for every spelling of a grade: `2.0` is `2`, `0,5` is `0.5`, and `Mild` is `mild`."""
    found = _NUMBER.fullmatch(name.strip())
    return f"{_value(found) + 0:.12g}{found[2]}" if found else normalise_name(name)


def grade_number(name: str) -> float | None:
    found = _NUMBER.fullmatch(name.strip())
    return _value(found) if found else None


def _value(found: re.Match[str]) -> float:
    return float(found[1].replace(",", "."))


def natural_order(names: Iterable[str]) -> list[str] | None:
    """Of distinct grades that are all numbers, or all words of one well-known scale. Never alphabetical."""
    keys = {name: grade_key(name) for name in names}
    if None not in map(grade_number, keys):
        return sorted(keys.values(), key=lambda key: (grade_number(key), key))
    for scale in _SCALES:
        ranks = {scale.get(key, -1): name for name, key in keys.items()}
        if -1 not in ranks and len(ranks) == len(keys):
            return [ranks[rank] for rank in sorted(ranks)]
    return None


def write_order(grades: Sequence[str]) -> str:
    """As `none, mild, severe`. A name that holds a comma is quoted, as in a CSV file."""
    return ", ".join('"' + name.replace('"', '""') + '"' if {*name} & {*',"'} else name for name in grades)


def read_order(text: str, source: str) -> tuple[str, ...]:
    row = next(csv.reader(io.StringIO(text, newline=None), skipinitialspace=True), [])
    grades = tuple(name.strip() for name in row)
    if not all(grades) or not 2 <= len(grades) == len(set(map(grade_key, grades))):
        raise InputError(f"{source}: expected two or more different grades, lowest first, between commas.")
    return grades


def read_orders(options: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """By label, from each `--grades LABEL=A,B,C`."""
    orders: dict[str, tuple[str, ...]] = {}
    for option in options:
        label, _, listed = (part.strip() for part in option.partition("="))
        if not (label and listed) or normalise_name(label) in map(normalise_name, orders):
            raise InputError(f"--grades {option}: expected LABEL=A,B,C, lowest first, and once for a label.")
        orders[label] = read_order(listed, f"--grades {option}")
    return orders
