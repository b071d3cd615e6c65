"""The `model` section of an echo-hmil study."""

from pathlib import Path
from typing import Literal, Self

from pydantic import NonNegativeFloat, PositiveInt
from pydantic import model_validator as rule

from chordae.core.params import Share
from chordae.encoders.names import local_weights
from chordae.pipeline import ModelParams
from chordae.tasks.data import NORMAL_CLASSES, Data

VIDEO_BACKBONES = ("swin3d_t", "r2plus1d_18", "x3d_m")
KINETICS = "kinetics400"
# The targets that a diagnosis is divided into.
ABNORMAL, SUBTYPE = "abnormal", "subtype"


class EchoParams(ModelParams):
    backbone: str = "swin3d_t"  # one of VIDEO_BACKBONES, or any encoder of the feature store
    weights: str | None = None  # kinetics400, hf:OWNER/MODEL/FILE, a file, or a folder of <backbone>.*
    narrow: bool = False
    frozen: bool = False
    clips: PositiveInt = 12  # K
    frames: PositiveInt = 32  # T
    augment: bool = True
    pooling: Literal["attention", "mean", "single"] = "attention"
    attention_width: PositiveInt = 128  # r
    head: Literal["hierarchical", "flat"] = "hierarchical"
    subtype_weight: NonNegativeFloat = 1.0  # λ
    normal: str | None = None  # the first class, if its name is not a usual one
    unfamiliar_share: Share = 0.05  # of ordinary examinations that may be flagged
    clips_at_once: PositiveInt = 32
    checkpointing: bool = False

    @rule(mode="after")
    def _settings_agree(self) -> Self:
        if self.reads_pixels and self.narrow and self.weights == KINETICS:
            raise ValueError("a narrow backbone has no published weights: set `weights: null`")
        if self.reads_pixels and self.frozen and not self.weights:
            raise ValueError("a frozen backbone needs `weights`")
        return self

    @property
    def reads_pixels(self) -> bool:
        return self.backbone in VIDEO_BACKBONES

    @property
    def representation(self) -> str:
        return "clips" if self.reads_pixels else self.backbone

    @property
    def weight_files(self) -> Path | None:
        if not self.reads_pixels:
            return local_weights(self.backbone)
        if not self.weights or self.weights == KINETICS or self.weights.startswith("hf:"):
            return None
        return Path(self.weights).expanduser()

    def check(self, data: Data) -> None:
        if len(data.labels) != 1 or data.unknown_labels:
            raise ValueError("echo-hmil needs one label, the diagnosis, known for every examination.")
        label = data.labels[0]
        if not (classes := data.classes.get(label)):
            return
        if label.casefold() in (ABNORMAL, SUBTYPE):
            raise ValueError(f"{label!r} is the name of a target that echo-hmil derives: rename the column.")
        if classes[0].casefold() not in ([self.normal.casefold()] if self.normal else NORMAL_CLASSES):
            raise ValueError(
                f"the first of data.classes must be the normal one, and is {classes[0]!r}. Call that class "
                "Normal in the table. A study that exists can instead list it first and name it in "
                "model.normal."
            )
