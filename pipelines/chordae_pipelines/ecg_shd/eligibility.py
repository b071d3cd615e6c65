"""The ECGs that a model does not score."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from chordae_pipelines.ecg_shd.tabular import MEASUREMENTS

ADULT_AGE = 18

RuleName = Literal["minors", "unknown_age_or_sex", "paced", "poor_quality", "no_measurements"]


@dataclass(frozen=True)
class Rule:
    cause: str
    columns: tuple[str, ...]
    excludes: Callable[[pd.DataFrame], pd.Series]
    is_about_absence: bool = False  # so that it cannot read a label, which new ECGs lack

    @property
    def needs(self) -> tuple[str, ...]:
        return self.columns if self.is_about_absence else ()


RULES: dict[RuleName, Rule] = {
    "minors": Rule(f"age under {ADULT_AGE}", ("age",), lambda table: table["age"] < ADULT_AGE),
    "unknown_age_or_sex": Rule(
        "unknown age or sex",
        ("age", "sex"),
        lambda table: table["age"].isna() | table["sex"].isna(),
        is_about_absence=True,
    ),
    "paced": Rule("ventricular pacing", ("paced",), lambda table: table["paced"] == 1),
    "poor_quality": Rule("poor quality", ("poor_quality",), lambda table: table["poor_quality"] == 1),
    "no_measurements": Rule(
        "all five measurements missing or zero",
        MEASUREMENTS,
        lambda table: (table[list(MEASUREMENTS)].fillna(0) == 0).all(axis="columns"),
        is_about_absence=True,
    ),
}
