"""The `model` section of a lung-mil study."""

from pathlib import Path
from typing import Literal, Self

from pydantic import PositiveFloat, PositiveInt
from pydantic import model_validator as rule

from chordae.core.params import added
from chordae.encoders.cut_names import BY_DEPTH_BAND
from chordae.encoders.names import local_weights
from chordae.model.augmentation import Augmentation
from chordae.model.fine_tuning_params import FineTuning
from chordae.pipeline import OptionalClassName
from chordae.tasks.data import Data

NormaliserName = Literal["none", "standardise", "batch_norm", "layer_norm"]


class LungParams(FineTuning, Augmentation):
    encoder: str = "resnet18.a1_in1k"
    """The name of the encoder, which is frozen unless `fine_tune` is set."""
    features: Literal["output", "depth_bands"] = added("output")
    """What a frozen image encoder gives: its output, or what its last layer takes, averaged within the top,
    middle and bottom third of the picture. A video encoder always gives its output, and so does one that
    this study or another has trained."""
    tuned_frames: PositiveInt = added(2)
    """In fine-tuning, each step draws so many of a recording's stored frames. Scoring takes them all."""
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
    penalty: PositiveFloat | None = added(None)
    """A ridge penalty on the layers of `head`, which counts for less as the cohort grows. At 1, it expects
    standardised features to give logits with a standard deviation of 1. Null has none."""
    balanced: bool = added(False)
    """Weigh each label's classes alike. Raw scores then overstate rare classes, until they are calibrated."""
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
        if self.describe_augmentation() and not self.stores_inputs:
            raise ValueError("augmentation needs pixels: set `fine_tune`, with `frozen_part: live`")
        return self

    @property
    def custom_network(self) -> str | None:
        return self.network if self.representation else None

    @property
    def representation(self) -> str | None:
        if self.inputs == "clinical":
            return None
        by_depth = self.features == "depth_bands" and not self.tunes
        return self.encoder + BY_DEPTH_BAND if by_depth else self.stored_for(self.encoder)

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
