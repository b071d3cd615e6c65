"""The `model` section of a lung-mil study."""

from pathlib import Path
from typing import Literal, Self

from pydantic import PositiveFloat, PositiveInt
from pydantic import model_validator as rule

from chordae.encoders.names import local_weights
from chordae.pipeline import ModelParams, OptionalClassName
from chordae.tasks.data import Data

NormaliserName = Literal["none", "standardise", "batch_norm", "layer_norm"]


class LungParams(ModelParams):
    encoder: str = "resnet18.a1_in1k"
    """The name of the frozen encoder."""
    normaliser: NormaliserName = "standardise"
    """How the encoder's features are conditioned before the head."""
    head: Literal["attention", "baseline"] = "attention"
    """Attention pooling and a linear classifier. `baseline` puts one MLP before the pooling and one after."""
    network: OptionalClassName = None
    """Your own class in place of `head`, as `file.py:Class` or `package.module:Class`.

    `Class(width, outputs)` maps normalised features with their site embedding (cases, recordings, width), and
    a mask (cases, recordings) that is false for padding, to logits (cases, outputs). Null uses `head`.
    """
    hidden: PositiveInt = 64
    """The width of the attention and of the MLPs."""
    positive_weight: PositiveFloat = 1.0
    """The weight of a positive case in the loss of a binary label."""
    inputs: Literal["images", "clinical", "average", "early"] = "images"
    """Images, clinical variables, the average of those two scores, or early fusion at the classifier."""
    clinical: tuple[str, ...] | None = None
    """The clinical variables. Null is all of `data.covariates`."""
    clinical_penalty: PositiveFloat = 1.0
    """The ridge penalty of the clinical model, which is linear."""
    select: PositiveInt | None = None
    """Keep at most so many clinical variables, chosen greedily inside each fold. Null keeps all."""

    @rule(mode="after")
    def _settings_agree(self) -> Self:
        if self.network and self.inputs == "early":
            raise ValueError("`network` takes images alone: use `inputs: average` to add clinical variables")
        return self

    @property
    def custom_network(self) -> str | None:
        return self.network if self.representation else None

    @property
    def representation(self) -> str | None:
        return None if self.inputs == "clinical" else self.encoder

    @property
    def weight_files(self) -> Path | None:
        return local_weights(self.encoder) if self.representation else None

    def covariates(self, data: Data) -> tuple[str, ...]:
        if self.inputs == "images":
            return ()
        variables = data.covariates if self.clinical is None else self.clinical
        if not variables:
            raise ValueError(
                f"`inputs: {self.inputs}` needs clinical variables: list them in data.covariates."
            )
        return variables
