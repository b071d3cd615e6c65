"""The `prepare:` section of params.yaml."""

import json
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field

from chordae.core.params import Strict, added

Precision = Literal["fp32", "bf16"]
_ENCODER_FILE = "prepare.json"


class PicturePreparation(Strict):
    """What every preparation of pictures has."""

    mask: Literal["all", "none", "dicom"] = "all"
    """Whether burned-in text is removed from every recording. `dicom` is read as `all`, except in revision 1,
    where it masks DICOM files alone."""
    revision: Literal[1, 2] = 2
    """A model keeps the revision that it learnt with. Models of 0.1.0 have 1: a mask that can cut tissue, and
    every pixel taken as square."""

    @classmethod
    def as_saved(cls, values: dict[str, Any]) -> Self:
        return super().as_saved({"mask": "dicom", "revision": 1} | values)


class Preparation(PicturePreparation):
    """How a recording becomes instances: frames for an image encoder, clips for a video encoder."""

    frames: int = Field(8, ge=1, le=1024)
    """Instances taken from a video, evenly spaced from the first frame to the last (the middle one, if 1). A
    shorter video gives fewer, and a still gives one."""
    size: int = Field(224, ge=32, le=2048)
    """Frames are made square and resized to this many square pixels a side. A ViT needs a multiple of its
    patch size: 112 and 224 suit both 14 and 16."""
    framing: Literal["pad", "panecho", "echoprime"] = added("pad")
    """`pad` centres the whole frame on a black square. The others crop and resize it, and fill a short
    video's clip, as the authors of those encoders did."""
    precision: Precision = "fp32"
    """The encoder's arithmetic. `chordae init` chooses `bf16` where the hardware has instructions for it.
    Elsewhere it is much slower."""
    clip: Literal["repeated", "real"] = "repeated"
    """What a video encoder is fed: each sampled frame `clip_frames` times (`repeated`), or evenly spaced runs
    of real frames (`real`)."""
    clip_frames: int = Field(16, ge=2, le=256, multiple_of=2)
    """Frames in a video encoder's clip."""
    clip_stride: int = Field(1, ge=1)
    """The step between a clip's real frames. A video that is shorter than a clip gives one clip."""


def save_encoder_preparation(folder: Path, preparation: Preparation | None = None) -> None:
    """A registered encoder keeps this, or else the defaults of its day, and so its features."""
    (folder / _ENCODER_FILE).write_text((preparation or Preparation()).model_dump_json())


def load_encoder_preparation(folder: Path) -> Preparation:
    file = folder / _ENCODER_FILE
    return Preparation.as_saved(json.loads(file.read_bytes()) if file.is_file() else {})
