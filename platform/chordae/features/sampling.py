"""Which frames of a recording make up its instances."""

from pathlib import Path

import numpy as np

from chordae.features.params import Preparation
from chordae.recordings.geometry import Interpolation, pad_and_resize
from chordae.recordings.reading import evenly_spaced, open_recording
from chordae.recordings.sector import sector_of


def frame_indices(total: int, preparation: Preparation, clips: bool) -> np.ndarray:
    """(instances,) for an image encoder, (instances, clip_frames) for a video encoder."""
    length, stride = preparation.clip_frames, preparation.clip_stride
    if not clips or preparation.clip == "repeated":
        frames = np.array(evenly_spaced(total, preparation.frames))
        return frames[:, None].repeat(length, axis=1) if clips else frames
    span = (length - 1) * stride + 1
    if total < span:
        return np.linspace(0, total - 1, length).round().astype(int)[None]
    starts = np.array(evenly_spaced(total - span + 1, preparation.frames))
    return starts[:, None] + stride * np.arange(length)


def sample_frames(
    path: Path, preparation: Preparation, clips: bool, interpolation: Interpolation
) -> tuple[np.ndarray, np.ndarray]:
    """Each frame that is needed, once, as uint8 (frames, size, size, 3); and each instance's rows in that."""
    sector = sector_of(path, preparation.mask)
    with open_recording(path) as recording:
        indices = frame_indices(recording.facts.frames, preparation, clips)
        needed, rows = np.unique(indices, return_inverse=True)
        frames = recording.frames(needed.tolist())
        if sector is not None:
            frames = (frame * sector for frame in frames)
        return np.stack([pad_and_resize(frame, preparation.size, interpolation) for frame in frames]), rows
