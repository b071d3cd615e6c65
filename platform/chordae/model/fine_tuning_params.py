"""The parameters of fine-tuning, which every pipeline's `model` section shares."""

from typing import Annotated, Literal

from pydantic import Field, PositiveFloat, PositiveInt

from chordae.core.params import added
from chordae.encoders.cut_names import cut_name
from chordae.pipeline import ModelParams

Tuning = Literal["frozen", "last_layers", "lora", "all"]


class FineTuning(ModelParams):
    fine_tune: Tuning | None = added(None)
    """What the encoder learns: nothing, its last layers, low-rank updates of its weights, or all.

    Null leaves it to the pipeline. An encoder whose features are stored is then frozen.
    """
    tuned_layers: PositiveInt | None = added(None)
    """How many of the last layers learn. Null is one with `last_layers`, and every layer with `lora`."""
    lora_rank: PositiveInt = added(8)
    """The rank of LoRA's update to each convolution and linear layer."""
    encoder_rate: PositiveFloat | None = added(None)
    """The last layer's rate, as a multiple of `train.learning_rate`. Null is 0.1, or 1 with `lora`."""
    layer_decay: Annotated[float, Field(gt=0, le=1)] = added(1.0)
    """Each layer of the encoder learns at this share of the next one's rate."""
    frozen_part: Literal["stored", "live"] = added("stored")
    """Whether the layers before those that learn are run once, into the store, or in every step."""

    @property
    def tuning(self) -> Tuning:
        return self.fine_tune or "frozen"

    @property
    def tunes(self) -> bool:
        return self.tuning != "frozen"

    @property
    def last_layers(self) -> int | None:
        """How many layers learn, or None for every one."""
        return {"last_layers": self.tuned_layers or 1, "lora": self.tuned_layers}.get(self.tuning)

    @property
    def last_layer_rate(self) -> float:
        return self.encoder_rate or (1.0 if self.tuning == "lora" else 0.1)

    @property
    def stores_inputs(self) -> bool:
        """Whether training runs the whole encoder, so that the store holds what its first layer takes."""
        return self.tunes and (self.last_layers is None or self.frozen_part == "live")

    def stored_for(self, encoder: str) -> str:
        """The `representation`: the encoder of this name, or the part of it that training does not run."""
        return cut_name(encoder, None if self.stores_inputs else self.last_layers) if self.tunes else encoder

    def describe_tuning(self) -> str:
        """Words that follow the encoder's name and a comma."""
        if not self.tunes:
            return "frozen"
        last = self.last_layers
        where = {None: "every layer", 1: "its last layer"}.get(last, f"its last {last} layers")
        how = f" by LoRA of rank {self.lora_rank}" * (self.tuning == "lora")
        falling = f", falling by a factor of {self.layer_decay:g} a layer" * (
            self.layer_decay < 1 and last != 1
        )
        return f"with {where} fine-tuned{how} at {self.last_layer_rate:g} times the learning rate{falling}"
