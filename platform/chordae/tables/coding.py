"""What a user declares about covariates, where their cells alone are ambiguous."""

import re
from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field

from chordae.core.params import Strict
from chordae.tables.header import normalise_name
from chordae.tables.number_patterns import PLAIN

Kind = Literal["number", "category"]


def _as_code(entry: float | str) -> float | str:
    column, _, number = str(entry).rpartition("=")
    if not re.fullmatch(PLAIN, number.strip()):
        raise ValueError(f"expected a number, or COLUMN=NUMBER, and not {entry!r}")
    return entry if column else float(number)


Code = Annotated[float | str, AfterValidator(_as_code)]


class Coding(Strict):
    missing_codes: tuple[Code, ...] = ()
    """Numbers that stand for an unknown covariate or number label: `-99` in all, or `bmi=-99` in one."""
    true_values: tuple[Code, ...] = ()
    """Numbers that only look like codes for a missing value, in the same form."""
    kinds: dict[str, Kind] = Field(default_factory=dict)
    """`number` or `category` by covariate, in place of what its name and cells suggest."""

    def updated(self, other: "Coding") -> Self:
        return self.model_copy(
            update={
                "missing_codes": (*self.missing_codes, *other.missing_codes),
                "true_values": (*self.true_values, *other.true_values),
                "kinds": self.kinds | other.kinds,
            }
        )

    def kind_of(self, *names: str) -> Kind | None:
        """The declared kind of a column that goes by any of these names."""
        kinds = {normalise_name(column): kind for column, kind in self.kinds.items()}
        return next((kinds[name] for name in map(normalise_name, names) if name in kinds), None)

    def quantiles_of(self, name: str) -> Sequence[float] | None:
        """What a suspected code is judged against, where that is not the rest of its column."""
        return None


UNDECLARED = Coding()


def codes_for(entries: Sequence[float | str], *names: str) -> list[str]:
    """Those that apply to a column that goes by any of these names."""
    scopes = {"", *map(normalise_name, names)}
    parts = (str(entry).rpartition("=") for entry in entries)
    return [code.strip().lower() for column, _, code in parts if normalise_name(column) in scopes]
