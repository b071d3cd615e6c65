"""Which frames of a recording make up its instances."""

from pathlib import Path

import numpy as np

from chordae.features.params import Preparation
from chordae.features.text_removal import prepared_frames
from chordae.recordings.geometry import Interpolation, pad_and_resize
from chordae.recordings.reading import evenly_spaced, open_recording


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
    with open_recording(path) as recording:
        indices = frame_indices(recording.facts.frames, preparation, clips)
        needed, rows = np.unique(indices, return_inverse=True)
        frames = prepared_frames(path, recording, needed.tolist(), preparation)
        aspect = recording.facts.pixel_aspect if preparation.revision > 1 else 1.0
        squares = [pad_and_resize(frame, preparation.size, interpolation, aspect) for frame in frames]
    return np.stack(squares), rows


def decode_clip(path: Path, preparation: Preparation) -> np.ndarray:
    """Uint8 RGB (frames, size, size, 3): evenly spaced frames, or all those of a shorter recording."""
    return sample_frames(path, preparation, clips=False, interpolation="bilinear")[0]
