"""What the store holds for this pipeline: every frame of a recording, grey and stretched to a square."""

from pathlib import Path

import numpy as np
from PIL import Image

from chordae.model.decoded import decoded_by
from chordae.model.paging import paged
from chordae.recordings.sector import describe_masking, masked_frames
from chordae_pipelines.echo_seg.params import Preparation


def decode(path: Path, preparation: Preparation) -> np.ndarray:
    """Uint8 (frames, size, size, 1)."""
    square = (preparation.size, preparation.size)
    frames = (Image.fromarray(frame).convert("L") for frame in masked_frames(path, preparation.mask))
    return paged(np.asarray(frame.resize(square, Image.Resampling.BILINEAR))[..., None] for frame in frames)


def _describe(preparation: Preparation) -> str:
    return (
        f"Every frame was made grey and stretched to {preparation.size} pixels a side. "
        f"{describe_masking(preparation.mask)}"
    )


GREY_FRAMES = decoded_by(decode, _describe)
