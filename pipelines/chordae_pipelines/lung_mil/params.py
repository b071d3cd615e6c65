"""The `model` section of a lung-mil study."""

from pathlib import Path
from typing import Literal

from pydantic import PositiveFloat, PositiveInt

from chordae.core.errors import first_few
from chordae.encoders.names import local_weights
from chordae.pipeline import ModelParams
from chordae.tasks.data import Data

NormaliserName = Literal["none", "standardise", "batch_norm", "layer_norm"]


class LungParams(ModelParams):
    encoder: str = "resnet18.a1_in1k"
    normaliser: NormaliserName = "standardise"
    head: Literal["attention", "baseline"] = "attention"
    hidden: PositiveInt = 64
    positive_weight: PositiveFloat = 1.0
    inputs: Literal["images", "clinical", "average", "early"] = "images"
    clinical: tuple[str, ...] | None = None  # None: all of data.covariates
    clinical_penalty: PositiveFloat = 1.0
    select: PositiveInt | None = None  # greedy selection of at most this many clinical variables

    @property
    def representation(self) -> str | None:
        return None if self.inputs == "clinical" else self.encoder

    @property
    def weight_files(self) -> Path | None:
        return local_weights(self.encoder) if self.representation else None

    def check(self, data: Data) -> None:
        for label, classes in data.classes.items():
            raise ValueError(
                f"lung-mil needs binary labels, such as yes/no, and {label} has {first_few(classes)}."
            )
        if data.unknown_labels:
            raise ValueError("lung-mil needs labels that are known for every examination.")

    def covariates(self, data: Data) -> tuple[str, ...]:
        if self.inputs == "images":
            return ()
        variables = data.covariates if self.clinical is None else self.clinical
        if not variables:
            raise ValueError(
                f"`inputs: {self.inputs}` needs clinical variables: list them in data.covariates."
            )
        return variables
