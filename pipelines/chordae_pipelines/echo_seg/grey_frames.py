"""Every frame of a recording, grey and stretched to a square."""

from pathlib import Path

import numpy as np
from PIL import Image

from chordae.features.text_removal import prepared_frames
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
