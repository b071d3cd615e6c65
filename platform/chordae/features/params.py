"""The `prepare:` section of params.yaml."""

from typing import Literal

from pydantic import Field

from chordae.params.base import Strict

Precision = Literal["fp32", "bf16"]


class Preparation(Strict):
    """How a recording becomes instances: frames for an image encoder, clips for a video encoder."""

    frames: int = Field(8, ge=1, le=1024)
    """Instances taken from a video, evenly spaced. A shorter video gives fewer, and a still gives one."""
    size: int = Field(224, ge=32, le=2048)
    """Frames are padded to a square and resized to this many pixels a side."""
    mask: Literal["dicom", "all", "none"] = "dicom"
    """The files in which what lies outside the scan sector, such as burned-in text, is blacked out."""
    precision: Precision = "fp32"
    clip: Literal["repeated", "real"] = "repeated"
    """What a video encoder is fed: each sampled frame repeated, or the real frames around it."""
    clip_frames: int = Field(16, ge=2, le=256, multiple_of=2)
    clip_stride: int = Field(1, ge=1)
    """The step between the real frames of a clip."""
