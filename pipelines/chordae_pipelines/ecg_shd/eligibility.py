"""The ECGs that a model does not score, and the words of a cart's report that give them away."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from chordae_pipelines.ecg_shd.tabular import MEASUREMENTS

ADULT_AGE = 18

# Regular expressions over a report in lower case, which Python and DuckDB read alike.
PACING = r"\bpaced|pacemaker|(ventricular|a-?v sequential) pacing"
POOR_QUALITY = (
    r"poor (data )?quality|technically limited|uninterpretable|cannot be interpreted"
    r"|defective|suboptimal|artifact"
)
# Neither "reversible ischemia" nor "reversed R wave progression" is a fault of the recording.
LEAD_REVERSAL = r"reversal|(lead|electrode)s? (are |were )?reversed|reversed (\w+ )?(lead|electrode)"

RuleName = Literal["minors", "unknown_age_or_sex", "paced", "poor_quality", "no_measurements"]


@dataclass(frozen=True)
class Rule:
    cause: str
    columns: tuple[str, ...]
    excludes: Callable[[pd.DataFrame], pd.Series]


RULES: dict[RuleName, Rule] = {
    "minors": Rule(f"age under {ADULT_AGE}", ("age",), lambda table: table["age"] < ADULT_AGE),
    "unknown_age_or_sex": Rule(
        "unknown age or sex", ("age", "sex"), lambda table: table["age"].isna() | table["sex"].isna()
    ),
    "paced": Rule("ventricular pacing", ("paced",), lambda table: table["paced"] == 1),
    "poor_quality": Rule("poor quality", ("poor_quality",), lambda table: table["poor_quality"] == 1),
    "no_measurements": Rule(
        "all five measurements missing or zero",
        MEASUREMENTS,
        lambda table: (table[list(MEASUREMENTS)].fillna(0) == 0).all(axis="columns"),
    ),
}
