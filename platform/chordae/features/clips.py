"""Decode each recording once, into the store, for models that learn from pixels."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np

from chordae.console import progress
from chordae.features.extraction import Extraction
from chordae.features.params import Preparation
from chordae.features.sampling import sample_frames
from chordae.features.storing import storing
from chordae.fingerprint import code_fingerprint
from chordae.spreading.recordings import map_recordings
from chordae_store import Store, key_of

CLIPS = "clips"  # this representation's name, beside those of encoders


def decode_clip(path: Path, preparation: Preparation) -> np.ndarray:
    """Uint8 RGB (frames, size, size, 3): evenly spaced frames, or all those of a shorter recording."""
    return sample_frames(path, preparation, clips=False, interpolation="bilinear")[0]


def store_clips(sources: Mapping[str, Path], preparation: Preparation, store: Store) -> Extraction:
    recipe = {
        "preparation": preparation.model_dump(include={"frames", "size", "mask"}),
        "code": code_fingerprint(__name__),
    }
    keys = {source: key_of(source=source, **recipe) for source in sources}
    missing = [source for source, key in keys.items() if not store.intact(key)]

    decode = storing(partial(decode_clip, preparation=preparation), keys, {"kind": "clip"}, store)
    unreadable = {}
    with progress("Decoding clips", len(missing)) as advance:
        for source, cause in map_recordings(decode, {source: sources[source] for source in missing}):
            unreadable |= {source: cause} if cause else {}
            advance()
    readable = {source: key for source, key in keys.items() if source not in unreadable}
    return Extraction({CLIPS: readable}, unreadable, {}, {CLIPS: len(missing) - len(unreadable)})
