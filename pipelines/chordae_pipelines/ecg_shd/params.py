"""The `prepare` and `model` sections of an ecg-shd study."""

from typing import Annotated, Literal

import pandas as pd
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from chordae.core.params import Strict
from chordae.pipeline import ModelParams
from chordae.tasks.data import Data
from chordae_pipelines.ecg_shd.eligibility import RULES, RuleName
from chordae_pipelines.ecg_shd.tabular import Feature


class Preparation(Strict):
    longest_gap: NonNegativeFloat = 0.1  # seconds of missing samples that are bridged
    flat_below: NonNegativeFloat = 0.01  # mV from peak to peak
    amplitude_range: tuple[NonNegativeFloat, PositiveFloat] = (0.1, 30)  # the same, of the largest lead


class EcgParams(ModelParams):
    width: PositiveInt = 16
    blocks: tuple[PositiveInt, PositiveInt, PositiveInt, PositiveInt] = (3, 4, 6, 3)
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.5
    balanced: bool = True  # weigh each label's positive cases as much, in all, as its negative ones
    tabular: tuple[Feature, ...] = ()
    atrial_rate_fill: Literal["zero", "median"] = "zero"
    exclude: tuple[RuleName, ...] = ()

    @property
    def representation(self) -> str:
        return "waveform"

    def check(self, data: Data) -> None:
        if data.classes:
            raise ValueError("ecg-shd needs binary labels: give each class a column of its own.")

    def covariates(self, data: Data) -> tuple[str, ...]:
        for_rules = (column for name in self.exclude for column in RULES[name].columns)
        return tuple(dict.fromkeys((*self.tabular, *for_rules)))

    def exclusions(self, examinations: pd.DataFrame) -> dict[str, pd.Series]:
        return {RULES[name].cause: RULES[name].excludes(examinations) for name in self.exclude}
