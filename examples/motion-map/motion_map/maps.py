from pathlib import Path

import numpy as np

from chordae.features.clips import decode_clip
from chordae.features.params import Preparation
from chordae.model.decoded import decoded_by


def motion_map(path: Path, preparation: Preparation) -> np.ndarray:
    """Float32 (2, size, size): each pixel's mean and spread over time."""
    grey = decode_clip(path, preparation).mean(axis=-1, dtype=np.float32) / 255
    return np.stack([grey.mean(axis=0), grey.std(axis=0)])


MAPS = decoded_by(motion_map, lambda each: f"Each pixel's mean and spread over {each.frames} frames.")
