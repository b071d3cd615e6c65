"""The `prepare`, `pretrain` and `model` sections of an echo-seg study."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from pydantic import model_validator as rule

from chordae.core.params import Strict, added
from chordae.features.params import PicturePreparation
from chordae.model.augmentation import Augmentation, Degrees, Fraction, Zoom
from chordae.model.fine_tuning_params import FineTuning, Tuning
from chordae.model.recipe import Pretraining
from chordae.pipeline import ModelParams
from chordae.tasks.data import Data
from chordae.tasks.masks.params import MASK, Masks
from chordae_pipelines.echo_seg.network_names import MONAI, check_network

FRAMES = "grey frames"
_CHAMBERS = ("cavity", "atrium")
STRIDE = 32  # of the deepest stage
_OUTPUTS = re.compile(
    r"(?i)reference_.*|(hd95|assd)_(mm|px)|e[ds]v_ml|ef_percent|dice|failed|recording|method|beats|jitter"
    r"|largest_jump|empty_frames|structure|made_of|absent|atrial_volume_ml|area_(px|cm2)_.*"
)
Task = Literal["frequency", "super-resolution", "deblurring", "denoising", "masked-frequency"]


def _odd(side: int) -> int:
    if side % 2 == 0:
        raise ValueError("a window is centred on its pixel, so this must be odd")
    return side


def _of_timm(name: str) -> str:
    if ":" in name:
        raise ValueError(
            "this is a timm name, such as resnet18.a1_in1k. For a model of yours, see train.start_from"
        )
    return name


Odd = Annotated[int, Field(ge=1, le=31), AfterValidator(_odd)]
Width = Annotated[int, Field(ge=8, multiple_of=8)]


class Preparation(PicturePreparation):
    size: int = Field(224, ge=64, le=1024, multiple_of=STRIDE)
    """Frames are made grey and stretched to this square. Masks are measured and drawn in the true shape."""


class EncoderParams(Strict):
    """Tuples run over the four stages, at strides 4 to 32."""

    widths: tuple[Width, Width, Width, Width] = (80, 160, 256, 512)
    """The encoder's channels in each of its four stages."""
    depths: tuple[PositiveInt, PositiveInt, PositiveInt, PositiveInt] = (3, 4, 6, 3)
    """Basic blocks in each stage."""
    kernels: tuple[Odd, Odd, Odd, Odd] = (17, 15, 13, 7)
    """The large kernel of each stage's basic blocks."""
    focus_depths: tuple[PositiveInt, PositiveInt] = (13, 2)
    """Dynamic blocks in stages 3 and 4."""
    focus_kernels: tuple[Odd, Odd] = (5, 13)
    """The two kernels of each dynamic block."""
    expansion: PositiveInt = 4
    """How much wider each block's MLP is than its input."""


class PretrainedEncoderParams(EncoderParams):
    """What a pretrained encoder depends on."""

    task: Task


class SegParams(FineTuning, Augmentation, EncoderParams):
    network: Annotated[str, AfterValidator(check_network)] = "cisr"
    """`pretrained`, which is `encoder` under a light decoder; `cisr`; `u-net`; one of MONAI's, as in
    `monai:SegResNet(init_filters=16)`; or yours, as `file.py:Class` or `package.module:Class`.

    `Class()` maps grey clips (clips, frames, size, size), from 0 to 1, to logits of the same shape. If other
    frames can change a frame's logits, its attribute `reach` says how many on either side. For several
    structures it is `Class(structures=N)`, and its logits are (clips, frames, N, size, size).
    """
    encoder: Annotated[str, AfterValidator(_of_timm)] = added("resnet18.a1_in1k")
    """The timm model of `network: pretrained`. All of it learns, unless `fine_tune` says otherwise."""
    decoder_widths: Annotated[tuple[Width, ...], Field(min_length=2, max_length=4)] = added((32, 64, 96))
    """Its decoder's channels at strides 4, 8, 16 and 32. The encoder's stages past the last are dropped."""
    context_frames: Annotated[NonNegativeInt, Field(le=32)] = added(0)
    """Its decoder compares a frame with so many on either side, or a still with that of the other phase.

    In a video they should span a contraction, which takes about 16 frames at 50 frames a second.
    """
    pretraining: Task | Literal["none"] = "frequency"
    """The task that CISR-Net's encoder learns first, on the training patients. Other networks have none."""
    tsg: bool = True
    """Use transition-to-semantics guidance, in the two deep stages."""
    stg: bool = True
    """Use semantics-to-texture guidance, in the two shallow stages."""
    window: Odd = 3
    """The paper's k in space: the side of the attention window, in pixels."""
    window_frames: Odd = 3
    """The paper's k in time: the frames in the attention window."""
    dilation: PositiveInt = 2
    """The dilation of STG's window, in space."""
    unet_widths: Annotated[tuple[Width, ...], Field(min_length=2, max_length=6)] = (32, 64, 128, 256, 512)
    """The channels at each level of `u-net`."""
    frames: PositiveInt = 10
    """The paper's T: frames in a training clip. `pretrained` and MONAI's networks take only labelled ones."""
    clips: PositiveInt = 2
    """The views drawn from an examination in each epoch."""
    supervision: Literal["all", "ed-es"] = "all"
    """With `ed-es`, a fully labelled sequence trains on those two frames, and is scored on all."""
    bce_weight: NonNegativeFloat = 0.8
    """The weight of cross-entropy in the loss."""
    dice_weight: NonNegativeFloat = 1.2
    """The weight of Dice in the loss."""
    rotation: Degrees = 15.0
    """The most that a training clip is turned either way, in degrees."""
    flip: Fraction = 0.5
    """The share of training clips that are mirrored."""
    brightness: Fraction = 0.2
    """The most that a training clip's gain changes, as a share."""
    zoom: Zoom = 0.0
    """The most that a training clip is zoomed, and shifted, as a share."""
    test_views: bool = added(False)
    """Score with the mean logits of each frame and of two copies, turned either way and zoomed out."""
    largest_part: bool = True
    """Keep the largest part of a solid structure, and fill its holes. Any other loses only its specks."""
    solid: tuple[str, ...] = Field(_CHAMBERS, exclude_if=lambda names: names == _CHAMBERS)
    """The structures that are one piece without holes. A lone structure that has no name always is."""

    @rule(mode="after")
    def _has_a_loss(self) -> Self:
        if not self.bce_weight + self.dice_weight:
            raise ValueError("bce_weight and dice_weight cannot both be 0")
        return self

    @rule(mode="after")
    def _tunes_only_an_encoder(self) -> Self:
        if self.fine_tune and self.network != "pretrained":
            raise ValueError("fine_tune needs `network: pretrained`")
        return self

    def check(self, data: Data) -> None:
        for name in filter(_OUTPUTS.fullmatch, data.covariates):
            raise ValueError(
                f"the covariate {name!r} has the name of a column that echo-seg writes: rename it."
            )
        named = {name.casefold() for name in (*_CHAMBERS, *(data.masks.structures if data.masks else ()))}
        if unknown := [name for name in self.solid if name.casefold() not in named]:
            raise ValueError(f"solid: {unknown[0]!r} is not among data.masks.structures.")

    def solid_among(self, masks: Masks) -> list[bool]:
        solid = set(map(str.casefold, self.solid))
        return [name.casefold() in solid or name == MASK for name in masks.values]

    @property
    def representation(self) -> str:
        return FRAMES

    @property
    def tuning(self) -> Tuning:
        return self.fine_tune or ("all" if self.network == "pretrained" else "frozen")

    @property
    def is_monai(self) -> bool:
        return self.network.startswith(MONAI)

    @property
    def labelled_only(self) -> bool:
        """Whether its training clips leave out the frames that have no mask."""
        return self.network == "pretrained" or self.is_monai

    @property
    def custom_network(self) -> str | None:
        return self.network if ":" in self.network and not self.is_monai else None

    @property
    def pretext(self) -> PretrainedEncoderParams | None:
        if self.network != "cisr" or self.pretraining == "none":
            return None
        return PretrainedEncoderParams(
            task=self.pretraining, **self.model_dump(include=set(EncoderParams.model_fields))
        )


class Corruption(Strict):
    frames: PositiveInt = 5
    """The frames drawn from each view in each epoch, labelled or not."""
    noise: PositiveFloat = 0.1
    """The paper's λ: the strength of the noise."""
    band: tuple[Fraction, Fraction] = (0.05, 0.25)
    """The least and greatest width of the paper's ring M, as shares of the Nyquist frequency."""
    band_start: Fraction = 0.1
    """The highest frequency at which that ring may start."""

    @rule(mode="after")
    def _band_is_an_interval(self) -> Self:
        if not 0 < self.band[0] <= self.band[1]:
            raise ValueError("`band` is [least, greatest], both above 0")
        return self


class RestorationParams(ModelParams, PretrainedEncoderParams, Corruption):
    @property
    def representation(self) -> str:
        return FRAMES


class PretrainParams(Pretraining, Corruption):
    def task(self, model: SegParams) -> RestorationParams:
        assert model.pretext
        return RestorationParams(
            **dict(model.pretext), **self.model_dump(include=set(Corruption.model_fields))
        )
