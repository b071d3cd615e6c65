"""The `prepare`, `pretrain` and `model` sections of an echo-seg study."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, NonNegativeFloat, PositiveFloat, PositiveInt
from pydantic import model_validator as rule

from chordae.core.params import Strict
from chordae.features.params import PicturePreparation
from chordae.model.recipe import Pretraining
from chordae.pipeline import ModelParams
from chordae.tasks.data import Data

FRAMES = "grey frames"
STRIDE = 32  # of the deepest stage
_OUTPUTS = re.compile(
    r"(?i)reference_.*|(hd95|assd)_(mm|px)|e[ds]v_ml|ef_percent|dice|failed|recording|method|beats|jitter"
    r"|largest_jump|empty_frames"
)
Task = Literal["frequency", "super-resolution", "deblurring", "denoising", "masked-frequency"]
Fraction = Annotated[float, Field(ge=0, le=1)]


def _odd(side: int) -> int:
    if side % 2 == 0:
        raise ValueError("a window is centred on its pixel, so this must be odd")
    return side


Odd = Annotated[int, Field(ge=1, le=31), AfterValidator(_odd)]
Width = Annotated[int, Field(ge=8, multiple_of=8)]


class Preparation(PicturePreparation):
    size: int = Field(224, ge=64, le=1024, multiple_of=STRIDE)  # frames are stretched to this square


class Encoding(Strict):
    """Tuples run over the four stages, at strides 4 to 32."""

    widths: tuple[Width, Width, Width, Width] = (80, 160, 256, 512)
    depths: tuple[PositiveInt, PositiveInt, PositiveInt, PositiveInt] = (3, 4, 6, 3)  # basic blocks
    kernels: tuple[Odd, Odd, Odd, Odd] = (17, 15, 13, 7)
    focus_depths: tuple[PositiveInt, PositiveInt] = (13, 2)  # dynamic blocks, in stages 3 and 4
    focus_kernels: tuple[Odd, Odd] = (5, 13)
    expansion: PositiveInt = 4  # of each block's MLP


class Start(Encoding):
    task: Task


class SegParams(ModelParams, Encoding):
    network: Literal["cisr", "u-net"] = "cisr"
    pretraining: Task | Literal["none"] = "frequency"
    tsg: bool = True
    stg: bool = True
    window: Odd = 3  # k, in pixels
    window_frames: Odd = 3
    dilation: PositiveInt = 2  # of STG's window, in space
    unet_widths: Annotated[tuple[Width, ...], Field(min_length=2, max_length=6)] = (32, 64, 128, 256, 512)
    frames: PositiveInt = 10  # T
    clips: PositiveInt = 2  # drawn from an examination in each epoch
    supervision: Literal["all", "ed-es"] = "all"
    bce_weight: NonNegativeFloat = 0.8
    dice_weight: NonNegativeFloat = 1.2
    rotation: Annotated[float, Field(ge=0, le=180)] = 15.0  # degrees either way
    flip: Fraction = 0.5  # the share of clips that are mirrored
    brightness: Fraction = 0.2
    zoom: Annotated[float, Field(ge=0, le=0.5)] = 0.0  # and as much shift
    largest_part: bool = True  # keep the largest part of each mask, and fill its holes

    @rule(mode="after")
    def _has_a_loss(self) -> Self:
        if not self.bce_weight + self.dice_weight:
            raise ValueError("bce_weight and dice_weight cannot both be 0")
        return self

    def check(self, data: Data) -> None:
        for name in filter(_OUTPUTS.fullmatch, data.covariates):
            raise ValueError(
                f"the covariate {name!r} has the name of a column that echo-seg writes: rename it."
            )

    @property
    def representation(self) -> str:
        return FRAMES

    @property
    def pretext(self) -> Start | None:
        if self.network == "u-net" or self.pretraining == "none":
            return None
        return Start(task=self.pretraining, **self.model_dump(include=set(Encoding.model_fields)))


class Corruption(Strict):
    frames: PositiveInt = 5  # drawn from each view in each epoch
    noise: PositiveFloat = 0.1  # λ
    band: tuple[Fraction, Fraction] = (
        0.05,
        0.25,
    )  # the least and greatest width of M, over the Nyquist frequency
    band_start: Fraction = 0.1  # the highest frequency at which M may start

    @rule(mode="after")
    def _band_is_an_interval(self) -> Self:
        if not 0 < self.band[0] <= self.band[1]:
            raise ValueError("`band` is [least, greatest], both above 0")
        return self


class RestorationParams(ModelParams, Start, Corruption):
    @property
    def representation(self) -> str:
        return FRAMES


class PretrainParams(Pretraining, Corruption):
    def task(self, model: SegParams) -> RestorationParams:
        assert model.pretext
        return RestorationParams(
            **dict(model.pretext), **self.model_dump(include=set(Corruption.model_fields))
        )
