"""A model's parameters with those of its training: the `train` and `pretrain` sections."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from pydantic import model_validator as rule

from chordae.core.params import Gpus, Share, Strict, added
from chordae.pipeline import ModelParams


class Training(Strict):
    start_from: Annotated[str, Field(min_length=1)] | None = added(None)
    """Weights to start from: `NAME@ALIAS` or `NAME/VERSION`, after any `FOLDER:` of another workspace; a
    model's folder; a registered encoder; or a checkpoint file. Null starts as the pipeline does.

    With the study's own `NAME@champion`, each retrain continues from the champion of the day.
    """
    epochs: PositiveInt = 30
    """Passes over the training examinations."""
    batch_size: PositiveInt = 16
    """Examinations in one step, over all workers and accumulation."""
    learning_rate: PositiveFloat = 1e-3
    """The highest rate of the schedule."""
    optimiser: Literal["adamw", "adam"] = "adamw"
    """With `adam`, weight decay is an L2 penalty."""
    weight_decay: NonNegativeFloat = 0.0
    """The optimiser's weight decay."""
    decay_norms_and_biases: bool = added(True)
    """False spares biases and the scales of normalisation layers from weight decay."""
    clip_norm: PositiveFloat | None = added(None)
    """Each member's gradient is scaled down to this norm, if it is longer. Null does not clip."""
    weight_averaging: Annotated[float, Field(gt=0, le=0.5)] | None = added(None)
    """Score and keep an average of the weights over training. Null keeps the weights of one step.

    The value is their mean age, as a share of the training so far: 0.1 is a usual one, and 0.5 weighs all
    steps alike.
    """
    schedule: Literal["constant", "cosine", "plateau"] = "cosine"
    """How the learning rate falls. `plateau` needs `patience`, `fold_models: 1` and one seed."""
    plateau_patience: PositiveInt = 5
    """With `plateau`, the rate falls after so many epochs without gain."""
    plateau_factor: Share = 0.1
    """What `plateau` multiplies the rate by each time."""
    warmup_epochs: NonNegativeInt = 0
    """Epochs of linear rise before the schedule."""
    patience: PositiveInt | None = None
    """Stop after so many epochs without gain, and keep the best epoch. Null trains to the end."""
    fold_models: PositiveInt | None = None
    """Train models for only the first so many folds. Null is every fold.

    The report counts the patients who train them, and those who are scored.
    """
    seeds: Annotated[tuple[NonNegativeInt, ...], Field(min_length=1)] = (0,)
    """One model is trained for each fold and seed."""
    in_turn: bool | None = added(None)
    """Train those models in turn, in the memory of one. Null does so from 2 million weights each."""
    precision: Literal["fp32", "bf16"] = "fp32"
    """`bf16` trains by autocast."""
    workers: PositiveInt = 1
    """Ray Train workers."""
    threads: PositiveInt = 1
    """CPU cores for each worker or trial."""
    gpus: Gpus | None = None
    """GPUs for each worker: 0 or 1, or a share of one for a single worker. Null is 1 where there are any."""
    accumulation: PositiveInt = 1
    """Micro-batches in a step."""
    zero_stage: Literal[0, 1, 2, 3] = 1
    """DeepSpeed's ZeRO stage."""
    offload: Literal["none", "optimiser", "all"] = "none"
    """What ZeRO keeps in host memory: `optimiser`, from stage 1, or `all`, with the weights, in stage 3."""

    @rule(mode="after")
    def _settings_agree(self) -> Self:
        if self.batch_size % (self.workers * self.accumulation):
            raise ValueError("batch_size is the global batch: make it a multiple of workers x accumulation")
        # Members share a learning rate, so one's stopping fold would steer another that reports that fold.
        if self.schedule == "plateau" and not (self.patience and self.fold_models == len(self.seeds) == 1):
            raise ValueError("the plateau schedule needs `patience`, `fold_models: 1` and one seed")
        if self.zero_stage < {"none": 0, "optimiser": 1, "all": 3}[self.offload]:
            raise ValueError("`offload: optimiser` needs a zero_stage of 1 or more, and `all` needs 3")
        if self.workers > 1 and self.gpus not in (None, 0, 1):
            raise ValueError("several workers cannot share a GPU: set `gpus` to 0 or 1")
        if len(set(self.seeds)) < len(self.seeds):
            raise ValueError("a seed is listed twice")
        return self


class Pretraining(Strict):
    """The base of a pipeline's `pretrain` section."""

    epochs: PositiveInt = 10
    """Epochs of pretraining, with a cosine schedule. What this section does not set is as in `train`."""
    batch_size: PositiveInt = 8
    """Examinations in one step of pretraining."""
    learning_rate: PositiveFloat = 1e-3
    """The highest rate of pretraining."""
    warmup_epochs: NonNegativeInt = 0
    """Epochs of linear rise before the schedule."""

    def task(self, model: Any) -> Any:
        """The parameters of the pipeline's pretraining method, for the encoder of this model."""
        raise NotImplementedError


@dataclass(frozen=True)
class Recipe:
    """One model and its training, with nothing left to search."""

    model: ModelParams
    train: Training

    @property
    def pretext(self) -> str | None:
        """Names its pretraining. Each member has its own, on its own training patients."""
        members = (self.train.seeds, self.train.fold_models, bool(self.train.patience))
        name = hashlib.sha256(repr((self.model.pretext, members)).encode()).hexdigest()[:12]
        return name if self.model.pretext and not self.train.start_from else None


def held_out_folds(fold: int, folds: Sequence[int], settings: Training) -> list[int]:
    """The fold that a member reports and then, for any early stopping, the next. It trains on neither."""
    return [fold] if settings.patience is None else [fold, folds[(folds.index(fold) + 1) % len(folds)]]
