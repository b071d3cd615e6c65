"""Which frames of a recording make up its instances."""

from pathlib import Path

import numpy as np

from chordae.features.framing import FRAMINGS
from chordae.features.params import Preparation
from chordae.features.text_removal import prepared_frames
from chordae.recordings.geometry import Interpolation
from chordae.recordings.reading import evenly_spaced, open_recording


def frame_indices(total: int, preparation: Preparation, clips: bool) -> np.ndarray:
    """(instances,) for images, or (instances, clip_frames). A clip to be filled runs past the end."""
    length, stride = preparation.clip_frames, preparation.clip_stride
    if not clips or preparation.clip == "repeated":
        frames = np.array(evenly_spaced(total, preparation.frames))
        return frames[:, None].repeat(length, axis=1) if clips else frames
    span = (length - 1) * stride + 1
    if total < span and not FRAMINGS[preparation.framing].filler:
        return np.linspace(0, total - 1, length).round().astype(int)[None]
    starts = np.array(evenly_spaced(max(total - span + 1, 1), preparation.frames))
    return starts[:, None] + stride * np.arange(length)


def sample_frames(
    path: Path, preparation: Preparation, clips: bool, interpolation: Interpolation
) -> tuple[np.ndarray, np.ndarray]:
    """Each frame that is needed, once, as uint8 (frames, size, size, 3); and each instance's rows in that."""
    framing = FRAMINGS[preparation.framing]
    with open_recording(path) as recording:
        total = recording.facts.frames
        needed, rows = np.unique(
            frame_indices(total, preparation, clips).clip(max=total), return_inverse=True
        )
        frames = prepared_frames(path, recording, needed[needed < total].tolist(), preparation)
        aspect = recording.facts.pixel_aspect if preparation.revision > 1 else 1.0
        squares = [framing.square(frame, preparation.size, interpolation, aspect) for frame in frames]
    if framing.filler and needed[-1] == total:
        squares.append(framing.filler(squares[-1]))
    return np.stack(squares), rows


def decode_clip(path: Path, preparation: Preparation) -> np.ndarray:
    """Uint8 RGB (frames, size, size, 3): evenly spaced frames, or all those of a shorter recording."""
    return sample_frames(path, preparation, clips=False, interpolation="bilinear")[0]
