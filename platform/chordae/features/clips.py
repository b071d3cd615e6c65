"""Decode each recording once, into the store, for models that learn from pixels."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

from chordae.core.code_hashing.functions import function_fingerprint
from chordae.features.params import Preparation
from chordae.features.sampling import decode_clip
from chordae.features.store_writer import Extraction, store_decoded
from chordae_store import Store

__all__ = ["CLIPS", "decode_clip", "store_clips"]

CLIPS = "clips"  # this representation's name, beside those of encoders


def store_clips(sources: Mapping[str, Path], preparation: Preparation, store: Store) -> Extraction:
    recipe = {
        "preparation": preparation.model_dump(include={"frames", "size", "framing", "mask", "revision"}),
        "code": function_fingerprint(decode_clip, settings=preparation),
    }
    return store_decoded([CLIPS], sources, partial(decode_clip, preparation=preparation), recipe, store)
