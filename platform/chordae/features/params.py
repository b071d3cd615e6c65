"""The `prepare:` section of params.yaml."""

import json
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field

from chordae.core.params import Strict

Precision = Literal["fp32", "bf16"]
_ENCODER_FILE = "prepare.json"


class PicturePreparation(Strict):
    """What every preparation of pictures has."""

    mask: Literal["all", "none", "dicom"] = "all"
    """Whether burned-in text is removed. `dicom` is `all`, but in revision 1."""
    revision: Literal[1, 2] = 2
    """A model keeps its own. 1 has the mask of 0.1.0, and takes every pixel as square."""

    @classmethod
    def as_saved(cls, values: dict[str, Any]) -> Self:
        return super().as_saved({"mask": "dicom", "revision": 1} | values)


class Preparation(PicturePreparation):
    """How a recording becomes instances: frames for an image encoder, clips for a video encoder."""

    frames: int = Field(8, ge=1, le=1024)
    """Instances taken from a video, evenly spaced. A shorter video gives fewer, and a still gives one."""
    size: int = Field(224, ge=32, le=2048)
    """Frames are padded to a square and resized to this many pixels a side."""
    precision: Precision = "fp32"
    clip: Literal["repeated", "real"] = "repeated"
    """What a video encoder is fed: each sampled frame repeated, or the real frames around it."""
    clip_frames: int = Field(16, ge=2, le=256, multiple_of=2)
    clip_stride: int = Field(1, ge=1)
    """The step between the real frames of a clip."""


def save_encoder_preparation(folder: Path) -> None:
    """A registered encoder keeps the defaults of its day, and so its features."""
    (folder / _ENCODER_FILE).write_text(Preparation().model_dump_json())


def load_encoder_preparation(folder: Path) -> Preparation:
    file = folder / _ENCODER_FILE
    return Preparation.as_saved(json.loads(file.read_bytes()) if file.is_file() else {})
