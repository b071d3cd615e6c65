"""The `model` section of an echo-hmil study."""

from pathlib import Path
from typing import Literal, Self

from pydantic import NonNegativeFloat, PositiveInt
from pydantic import model_validator as rule

from chordae.core.params import Share
from chordae.encoders.names import local_weights, split_name
from chordae.model.augmentation import Augmentation
from chordae.model.fine_tuning_params import FineTuning, Tuning
from chordae.pipeline import OptionalClassName
from chordae.tasks.data import NORMAL_CLASSES, Data

VIDEO_BACKBONES = ("swin3d_t", "r2plus1d_18", "x3d_m")
KINETICS = "kinetics400"
# The targets that a diagnosis is divided into.
ABNORMAL, SUBTYPE = "abnormal", "subtype"


def is_triage(data: Data) -> bool:
    """Whether the study has one diagnosis, binary or with classes. Any other labels get a plain head."""
    return len(data.labels) == 1 and not data.tasks


class EchoParams(Augmentation, FineTuning):
    backbone: str = "swin3d_t"
    """`swin3d_t`, `r2plus1d_18` or `x3d_m`; or any encoder, whose features are averaged over each clip.

    `motion:NAME` puts a temporal head on the first stages of a convolutional network of timm. It relates a
    cine's frames of opposite phases, and each still to another of its view.
    """
    network: OptionalClassName = None
    """Your own class in place of `backbone`, as `file.py:Class` or `package.module:Class`.

    `Class()` has an attribute `width`, and maps clips (clips, 3, frames, size, size), from 0 to 1, to a
    feature map (clips, width, t, h, w). The map's mean is the clip's embedding. Null uses `backbone`.
    """
    weights: str | None = None
    """`kinetics400`, `hf:OWNER/MODEL/FILE`, a file, or a folder with `<backbone>.*`. Null is random weights.

    Keys are torchvision's, or PyTorchVideo's for X3D. An encoder has the weights that its name says.
    """
    narrow: bool = False
    """A backbone of two thin stages with max pooling, for a CPU. It has no published weights."""
    frozen: bool = False
    """The same as `fine_tune: frozen`. With neither, a video backbone learns whole, at the heads' rate."""
    clips: PositiveInt = 12
    """The paper's K: the most clips that training draws from an examination."""
    frames: PositiveInt = 32
    """The paper's T: frames a clip, from the `prepare.frames` that the store keeps."""
    augment: bool = True
    """Augment training clips by `rotation`, `zoom` and the like, or in a fixed way if those are all 0."""
    pooling: Literal["attention", "mean", "single", "views"] = "attention"
    """Over clips. `single` takes a random clip in training, and an arbitrary fixed one in inference.

    `views` puts the mean of each view side by side, so every recording needs its `view`.
    """
    attention_width: PositiveInt = 128
    """The paper's r: the attention's hidden width."""
    head: Literal["hierarchical", "flat"] = "hierarchical"
    """A binary head and a subtype head, or one flat softmax, which calls its most probable class.

    It applies to a single diagnosis. Any other labels share one linear layer.
    """
    subtype_weight: NonNegativeFloat = 1.0
    """The paper's λ: the weight of the subtype head's loss."""
    normal: str | None = None
    """The name of the first class, which has no finding. Null accepts a usual one, such as Normal."""
    unfamiliar_share: Share = 0.05
    """The share of ordinary examinations that may be flagged as unlike the training data."""
    clips_at_once: PositiveInt = 32
    """How many clips pass through the backbone together."""
    checkpointing: bool = False
    """Recompute activations, so that training holds those of only `clips_at_once` clips."""

    @rule(mode="after")
    def _settings_agree(self) -> Self:
        if self.network and self.weights == KINETICS:
            raise ValueError(
                "your own `network` has no published weights: set `weights: null`, or name a file"
            )
        if self.has_video_backbone and self.narrow and self.weights == KINETICS:
            raise ValueError("a narrow backbone has no published weights: set `weights: null`")
        if self.frozen and self.tunes:
            raise ValueError("`frozen` and `fine_tune` disagree: remove `frozen`")
        if self.has_video_backbone and self.tuning != "all" and not self.weights:
            raise ValueError("a frozen backbone needs `weights`, even if it is frozen only in part")
        if self.has_video_backbone and self.fine_tune and not self.weights:
            raise ValueError("`fine_tune` needs `weights`. Remove it to train from random weights")
        if self.frame_encoder is not None and split_name(self.frame_encoder)[0] != "timm":
            raise ValueError("`motion:` takes a name of timm, as in motion:resnet18.a1_in1k")
        if self.frame_encoder and self.frames < 2:
            raise ValueError("`motion:` compares frames, so `frames` must be 2 or more")
        return self

    @property
    def has_video_backbone(self) -> bool:
        return bool(self.network) or self.backbone in VIDEO_BACKBONES

    @property
    def frame_encoder(self) -> str | None:
        """The image encoder under the temporal head, if the model has one."""
        source, name = split_name(self.backbone)
        return name if source == "motion" and not self.network else None

    @property
    def reads_pixels(self) -> bool:
        return self.has_video_backbone or self.frame_encoder is not None

    @property
    def reads_features(self) -> bool:
        """Whether the store holds all that the encoder does."""
        return not (self.reads_pixels or self.tunes)

    @property
    def tuning(self) -> Tuning:
        return self.fine_tune or ("all" if self.has_video_backbone and not self.frozen else "frozen")

    @property
    def has_own_augmentation(self) -> bool:
        return any(getattr(self, name) for name in Augmentation.model_fields)

    @property
    def custom_network(self) -> str | None:
        return self.network

    @property
    def representation(self) -> str:
        return "clips" if self.reads_pixels else self.stored_for(self.backbone)

    @property
    def weight_files(self) -> Path | None:
        if not self.has_video_backbone:
            return local_weights(self.backbone)
        if not self.weights or self.weights == KINETICS or self.weights.startswith("hf:"):
            return None
        return Path(self.weights).expanduser()

    def check(self, data: Data) -> None:
        if not is_triage(data):
            if self.head == "flat" or self.subtype_weight != 1 or self.normal:
                raise ValueError(
                    "`head`, `subtype_weight` and `normal` need a single diagnosis: remove them."
                )
            return
        (target,) = data.targets
        label, classes = target.name, target.classes
        if not classes:
            return
        if label.casefold() in (ABNORMAL, SUBTYPE):
            raise ValueError(f"{label!r} is the name of a target that echo-hmil derives: rename the column.")
        if classes[0].casefold() not in ([self.normal.casefold()] if self.normal else NORMAL_CLASSES):
            raise ValueError(
                f"the first of data.classes must be the normal one, and is {classes[0]!r}. Call that class "
                "Normal in the table. A study that exists can instead list it first and name it in "
                "model.normal."
            )
