"""Decode each recording once, into the store, for models that learn from pixels."""

import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from chordae.console import progress
from chordae.features.extraction import Extraction
from chordae.features.params import Preparation
from chordae.features.sampling import sample_frames
from chordae.features.workers import require_content
from chordae.fingerprint import code_fingerprint
from chordae.recordings.reading import UnreadableRecordingError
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

    def decode(source: str) -> str | None:
        try:
            clip = decode_clip(sources[source], preparation)
        except UnreadableRecordingError as error:
            return str(error)
        finally:
            require_content(sources[source], source)
        store.put(keys[source], clip, {"kind": "clip", "source": source})
        return None

    unreadable = {}
    # Threads suffice, since decoding, filtering and resizing release the interpreter's lock.
    with ThreadPoolExecutor(os.cpu_count()) as pool, progress("Decoding clips", len(missing)) as advance:
        for source, cause in zip(missing, pool.map(decode, missing), strict=True):
            if cause:
                unreadable[source] = cause
            advance()
    readable = {source: key for source, key in keys.items() if source not in unreadable}
    return Extraction({CLIPS: readable}, unreadable, {}, {CLIPS: len(missing) - len(unreadable)})
