"""Decode each recording once, into the store, for models that learn from pixels."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np

from chordae.core.code_hashing.functions import function_fingerprint
from chordae.features.params import Preparation
from chordae.features.sampling import sample_frames
from chordae.features.store_writer import Extraction, store_decoded
from chordae_store import Store

CLIPS = "clips"  # this representation's name, beside those of encoders


def decode_clip(path: Path, preparation: Preparation) -> np.ndarray:
    """Uint8 RGB (frames, size, size, 3): evenly spaced frames, or all those of a shorter recording."""
    return sample_frames(path, preparation, clips=False, interpolation="bilinear")[0]


def store_clips(sources: Mapping[str, Path], preparation: Preparation, store: Store) -> Extraction:
    recipe = {
        "preparation": preparation.model_dump(include={"frames", "size", "mask", "revision"}),
        "code": function_fingerprint(decode_clip, settings=preparation),
    }
    return store_decoded([CLIPS], sources, partial(decode_clip, preparation=preparation), recipe, store)
