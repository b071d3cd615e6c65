"""The `prepare` and `model` sections of an ecg-shd study."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal, Self

import pandas as pd
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from pydantic import model_validator as rule

from chordae.core.params import Strict, added
from chordae.encoders.names import local_weights
from chordae.model.fine_tuning_params import FineTuning
from chordae.pipeline import OptionalClassName
from chordae.report.formatting import listing
from chordae.tasks.data import Data
from chordae_pipelines.ecg_shd.eligibility import RULES, RuleName
from chordae_pipelines.ecg_shd.tabular import Feature, feature_name

WAVEFORM = "waveform"  # the name of the ResNets' arrays, beside those of encoders


class Preparation(Strict):
    longest_gap: NonNegativeFloat = 0.1
    """The longest gap, in seconds, that is bridged by a line. A longer one excludes the ECG."""
    flat_below: NonNegativeFloat = 0.01
    """An ECG is excluded if any lead spans less than this, in mV from peak to peak."""
    amplitude_range: tuple[NonNegativeFloat, PositiveFloat] = (0.1, 30)
    """An ECG is excluded unless its largest lead spans between these two, in mV from peak to peak."""


class EcgParams(FineTuning):
    encoder: str | None = added(None)
    """A pretrained encoder with a linear output, in place of the ResNet, as `ecgfounder:FILE` or
    `hubert-ecg:FOLDER`. It brings its own preprocessing. Null is the ResNet."""
    network: OptionalClassName = None
    """Your own class in place of the ResNet, as `file.py:Class` or `package.module:Class`.

    `Class(outputs, tabular)` maps standardised waveforms (cases, 12, 2500) and features (cases, tabular) to
    logits (cases, outputs). Null is the ResNet.
    """
    architecture: Literal["echonext-mini", "compact"] = added("echonext-mini")
    """The ResNet, where there is no `encoder` or `network`. `compact` is smaller, and made for crops."""
    width: PositiveInt = 16
    """Channels in the ResNet's first stage. The last has 8 times as many, or 3 times in `compact`."""
    blocks: tuple[PositiveInt, PositiveInt, PositiveInt, PositiveInt] = (3, 4, 6, 3)
    """Residual blocks in each stage. The default is the released shape. The `small` preset has one."""
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.5
    """The dropout rate after the pooling and, in EchoNext-Mini, in each block."""
    crop_seconds: Annotated[float, Field(ge=1, lt=10)] | None = added(None)
    """Train on random crops of this length, and score the mean over crops that cover the ECG.

    Null takes the whole 10 s, as a `network` or an `encoder` always does.
    """
    lead_gain: Annotated[float, Field(ge=0, le=1)] = added(0.0)
    """The standard deviation of the logarithm of each lead's random gain, in training without an `encoder`.

    Set it to 0 if the label is defined by a voltage.
    """
    balanced: bool = True
    """Weigh each label's classes alike. Raw scores then overstate risks, until they are calibrated."""
    tabular: tuple[Feature, ...] = ()
    """The features that join the pooled waveform. None may be a label."""
    atrial_rate_fill: Literal["zero", "median"] = "zero"
    """What a missing atrial rate becomes: 0 before scaling, or the training median."""
    exclude: tuple[RuleName, ...] = ()
    """The ECGs that the model does not score. The released model has all five rules."""

    @rule(mode="after")
    def _one_network(self) -> Self:
        if self.encoder and self.network:
            raise ValueError("name an `encoder` or a `network`, and not both")
        if self.fine_tune and not self.encoder:
            raise ValueError("`fine_tune` needs an `encoder`")
        return self

    @property
    def custom_network(self) -> str | None:
        return self.network

    @property
    def representation(self) -> str:
        return self.stored_for(self.encoder) if self.encoder else WAVEFORM

    @property
    def weight_files(self) -> Path | None:
        return local_weights(self.encoder) if self.encoder else None

    def check(self, data: Data) -> None:
        for key, names in self.reading(data.labels).items():
            if names:
                raise ValueError(f"model.{key} would give away a label: remove {listing(names)} from it.")

    def reading(self, labels: Iterable[str]) -> dict[str, list[str]]:
        """By parameter, the entries that need a label's value, which a new ECG lacks."""
        named = set(map(feature_name, labels))
        return {
            "tabular": [name for name in self.tabular if name in named],
            "exclude": [name for name in self.exclude if named.intersection(RULES[name].needs)],
        }

    def covariates(self, data: Data) -> tuple[str, ...]:
        for_rules = (column for name in self.exclude for column in RULES[name].columns)
        labels = set(map(feature_name, data.labels))
        return tuple(name for name in dict.fromkeys((*self.tabular, *for_rules)) if name not in labels)

    def exclusions(self, examinations: pd.DataFrame) -> dict[str, pd.Series]:
        """Where age is the label, a minor is excluded if the age is known."""
        ages = [column for column in examinations if feature_name(str(column)) == "age"]
        table = examinations if "age" in ages or not ages else examinations.assign(age=examinations[ages[0]])
        return {RULES[name].cause: RULES[name].excludes(table) for name in self.exclude}
