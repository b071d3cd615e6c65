"""The rules in which labels are defined. They are data: nothing that a user writes reaches a query.

A rule gives each study a number, or NaN where its fields are absent. A condition gives 1 or 0.
"""

import operator
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
import pandas as pd
from pydantic import Discriminator, Field, PositiveFloat, Tag, model_validator

from chordae.core.params import Strict

Words = tuple[Annotated[str, Field(min_length=1)], ...]
_COMPARISONS = {"at_least": operator.ge, "above": operator.gt, "at_most": operator.le, "below": operator.lt}


@dataclass(frozen=True)
class Studies:
    text: pd.DataFrame  # by field, in lower case
    numbers: Mapping[str, pd.Series]  # the numeric fields within their ranges, and the quantities so far


class Text(Strict):
    text: str
    starts_with: Words = ()
    holds: Words = ()
    unless_starts_with: Words = ()
    unless_holds: Words = ()

    def value(self, studies: Studies) -> pd.Series:
        def matches(cell: str, starts: Words, words: Words) -> bool:
            return any(cell.startswith(w.lower()) for w in starts) or any(w.lower() in cell for w in words)

        cells = studies.text[self.text]
        verdicts = {
            cell: matches(cell, self.starts_with, self.holds)
            and not matches(cell, self.unless_starts_with, self.unless_holds)
            for cell in cells.dropna().unique()
        }
        return cells.map(verdicts).astype(float)

    def parts(self) -> tuple["Rule", ...]:
        return ()


class Number(Strict):
    """Taken `within` a range, then divided, then compared."""

    of: "Rule"
    within: tuple[float, float] | None = None
    divided_by: PositiveFloat = 1
    at_least: float | None = None
    above: float | None = None
    at_most: float | None = None
    below: float | None = None

    def value(self, studies: Studies) -> pd.Series:
        values = value_of(self.of, studies)
        values = values.where(values.between(*self.within)) if self.within else values
        # Rounded, so that a sum or a quotient that should equal a threshold does.
        values = (values / self.divided_by).round(9)
        limits = {test: getattr(self, name) for name, test in _COMPARISONS.items()}
        met = [test(values, limit) for test, limit in limits.items() if limit is not None]
        return values.mask(values.notna(), np.all(met, axis=0).astype(float)) if met else values

    def parts(self) -> tuple["Rule", ...]:
        return (self.of,)


class Case(Strict):
    when: "Rule"
    then: float

    def value(self, studies: Studies) -> pd.Series:
        return value_of(self.when, studies).map({1: self.then})

    def parts(self) -> tuple["Rule", ...]:
        return (self.when,)


class Combination(Strict):
    """Of those that have a value, but for a sum, which needs them all."""

    first_of: tuple["Rule", ...] = ()
    largest_of: tuple["Rule", ...] = ()
    mean_of: tuple["Rule", ...] = ()
    sum_of: tuple["Rule", ...] = ()
    any_of: tuple["Rule", ...] = ()
    all_of: tuple["Rule", ...] = ()

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if sum(bool(rules) for _, rules in self) != 1:
            raise ValueError(f"give `text`, `of`, `when`, or one of {', '.join(name for name, _ in self)}")
        return self

    def value(self, studies: Studies) -> pd.Series:
        values = pd.concat([value_of(rule, studies) for rule in self.parts()], axis=1, ignore_index=True)
        if self.first_of:
            return values.bfill(axis=1)[0]
        if self.sum_of:
            return values.sum(axis=1, skipna=False)
        return values.agg("mean" if self.mean_of else "min" if self.all_of else "max", axis=1)

    def parts(self) -> tuple["Rule", ...]:
        return next(rules for _, rules in self if rules)


def _kind(rule: object) -> str:
    if isinstance(rule, dict):
        return next((key for key in ("text", "of", "when") if key in rule), "combined")
    return "name" if isinstance(rule, str) else "constant"


Rule = Annotated[
    Annotated[str, Tag("name")]
    | Annotated[float, Tag("constant")]
    | Annotated[Text, Tag("text")]
    | Annotated[Number, Tag("of")]
    | Annotated[Case, Tag("when")]
    | Annotated[Combination, Tag("combined")],
    Discriminator(_kind),
]


def value_of(rule: Rule, studies: Studies) -> pd.Series:
    if isinstance(rule, str):
        return studies.numbers[rule]
    return pd.Series(rule, studies.text.index) if isinstance(rule, float) else rule.value(studies)


def walk(rule: Rule) -> Iterator[Rule]:
    yield rule
    for part in () if isinstance(rule, str | float) else rule.parts():
        yield from walk(part)
