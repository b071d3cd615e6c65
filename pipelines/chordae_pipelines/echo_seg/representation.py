"""What the store holds for this pipeline: every frame of a recording, grey and stretched to a square."""

from pathlib import Path

import numpy as np
from PIL import Image

from chordae.features.text_removal import describe_masking, prepared_frames
from chordae.model.decoded import decoded_by
from chordae.model.memory_mapping import stack_on_disk
from chordae.recordings.reading import open_recording
from chordae_pipelines.echo_seg.params import Preparation


def decode(path: Path, preparation: Preparation) -> np.ndarray:
    """Uint8 (frames, size, size, 1). The whole picture fills the square, whatever the shape of its pixels."""
    square = (preparation.size, preparation.size)
    with open_recording(path) as recording:
        frames = prepared_frames(path, recording, range(recording.facts.frames), preparation)
        greys = (Image.fromarray(frame).convert("L") for frame in frames)
        return stack_on_disk(
            np.asarray(grey.resize(square, Image.Resampling.BILINEAR))[..., None] for grey in greys
        )


def _describe(preparation: Preparation) -> str:
    return (
        f"Every frame was made grey and stretched to {preparation.size} pixels a side. "
        f"{describe_masking(preparation)}"
    )


GREY_FRAMES = decoded_by(decode, _describe)
