"""The `data.masks` section of a study's parameters."""

import re
from collections.abc import Iterable
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field
from pydantic import model_validator as rule

from chordae.core.params import Strict

MASK = "mask"  # the name of a lone structure that was given none
Value = Annotated[int, Field(ge=1, le=255)]
Word = Annotated[str, BeforeValidator(lambda word: str(word) if isinstance(word, int) else word)]


def _by_value(structures: dict[str, int]) -> dict[str, int]:
    """The order of a network's outputs, which must not depend on how the section is written."""
    return dict(sorted(structures.items(), key=lambda each: each[1]))


class Masks(Strict):
    """The values in a mask's file. One that holds only black and white, or one colour, is taken as binary."""

    label: Value = 1
    """The value of the one structure to segment, where `structures` names none."""
    others: tuple[int, ...] = (2, 3)
    """The values of other structures, which count as background."""
    structures: Annotated[dict[str, Value], AfterValidator(_by_value)] = Field(
        default_factory=dict, exclude_if=lambda structures: not structures
    )
    """The value of each structure to segment, by name, as `--label NAME=VALUE` writes it."""
    drawn_as: dict[str, tuple[Word, ...]] = Field(default_factory=dict, exclude_if=lambda words: not words)
    """For a structure, its colours or the names that the files give it, as `--label NAME=red` writes it. A
    label map serves such a structure only if its value is listed here too."""
    unions: dict[str, tuple[str, ...]] = Field(default_factory=dict, exclude_if=lambda unions: not unions)
    """The structures that make up each larger one, as `--label NAME=PART+PART` writes it."""

    def __hash__(self) -> int:
        return hash((self.label, *self.structures.items()))

    @property
    def values(self) -> dict[str, int]:
        """Of the structures that a network tells apart. No pixel belongs to two."""
        return self.structures or {MASK: self.label}

    @property
    def without_values(self) -> list[str]:
        """The structures whose values only order the network's outputs, and mean nothing in a file."""
        return [name for name, words in self.drawn_as.items() if str(self.values[name]) not in words]

    @property
    def parts(self) -> dict[str, list[int]]:
        """For each structure and then each union, its positions in `values`."""
        names = list(self.values)
        made_of = {name: (name,) for name in names} | self.unions
        return {name: list(map(names.index, parts)) for name, parts in made_of.items()}

    @rule(mode="after")
    def _structures_are_distinct(self) -> Self:
        if self.structures and self.label != 1:
            raise ValueError("give `label` for one structure, or `structures`, and not both")
        require_distinct_names([*self.structures, *self.unions])
        for name in self.drawn_as.keys() - self.structures.keys():
            raise ValueError(f"drawn_as names {name}, which is not among the structures")
        named: dict[int, str] = {}
        for name, value in self.structures.items():
            if (other := named.setdefault(value, name)) != name:
                raise ValueError(f"the structures {other} and {name} both have the value {value}")
        for name, parts in self.unions.items():
            if unknown := [part for part in parts if part not in self.structures]:
                raise ValueError(f"the union {name} needs {unknown[0]}, which is not among the structures")
            if not 2 <= len(parts) == len(set(parts)):
                raise ValueError(f"the union {name} must have two or more different structures")
        return self


def require_distinct_names(names: Iterable[str]) -> None:
    taken = set()
    for name in names:
        if not re.fullmatch(r"[^\W\d_]\w{0,39}", name):
            raise ValueError(
                f"{name!r} cannot name a structure: use up to 40 letters, digits and _, from a letter"
            )
        if name.casefold() in taken:
            raise ValueError(f"the structure {name} is named twice")
        taken.add(name.casefold())
