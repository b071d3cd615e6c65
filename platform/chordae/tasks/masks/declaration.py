"""Writes `--label NAME=VALUE` and `--label NAME=PART+PART` into the `data.masks` section."""

import re
from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any

from chordae.core.errors import InputError
from chordae.tasks.masks.params import Masks, require_distinct_names


def declare_structures(section: dict[str, Any], options: Sequence[str], known: Mapping[str, str]) -> None:
    """`known` has what a data set puts after the `=` of its own names. Its unions come with their parts."""
    stated = [_name_and_meaning(option, known) for option in options]
    try:
        require_distinct_names(name for name, _ in stated)
    except ValueError as error:
        raise InputError(f"--label: {error}.") from None
    words = {name: _parts(meaning, ",") for name, meaning in stated if "+" not in meaning}
    values = {name: int(word) for name, each in words.items() for word in each if word.isdecimal()}
    free = (value for value in count(1) if value not in values.values())
    structures = {name: values[name] if name in values else next(free) for name in words}
    as_known = {name for name, meaning in stated if known.get(name) == meaning}
    unions = {name: parts for name, meaning in known.items() if as_known >= set(parts := _parts(meaning))}
    unions = {name: parts for name, parts in unions.items() if name not in structures}
    unions |= {name: _parts(meaning) for name, meaning in stated if name not in structures}
    usual = Masks(**section)
    section.clear()
    section["structures"] = structures
    if drawn_as := {name: each for name, each in words.items() if not all(map(str.isdecimal, each))}:
        section["drawn_as"] = drawn_as
    if unions:
        section["unions"] = unions
    section["others"] = sorted({usual.label, *usual.others} - set(structures.values()))


def describe_structures(masks: Masks) -> list[str]:
    if not masks.structures:
        return []
    named = [
        f"{name} ({' or '.join(masks.drawn_as.get(name, [str(value)]))})"
        for name, value in masks.structures.items()
    ]
    named += [f"{name} ({' + '.join(parts)})" for name, parts in masks.unions.items()]
    others = sorted(set(masks.others) - set(masks.structures.values()))
    background = f" Background: {', '.join(map(str, [0, *others]))}." * (not masks.without_values)
    return [f"Structures: {', '.join(named)}.{background}"]


def _name_and_meaning(option: str, known: Mapping[str, str]) -> tuple[str, str]:
    name, stated, meaning = (text.strip() for text in option.partition("="))
    if not stated and name.lower() in known:
        return name.lower(), known[name.lower()]
    meaning = meaning if stated or known else name
    numbers = [word for word in _parts(meaning, ",") if re.fullmatch(r"[-\d.\s]*", word)]
    if len(numbers) > 1 or not all(map(str.isdecimal, numbers)):
        by_name = f" This data set knows these by name alone: {', '.join(known)}." if known else ""
        raise InputError(
            f"--label {option}: name a structure of the masks with its value, its colour or its name in the "
            "files, as in cavity=1, cavity=red or cavity=LV, or a union of structures, as in "
            f"epicardium=cavity+myocardium.{by_name}"
        )
    return name, meaning


def _parts(meaning: str, separator: str = "+") -> list[str]:
    return [part.strip() for part in meaning.split(separator)]
