"""A representation that has no weights: any function from a recording to an array."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from chordae.core.code_hashing.functions import function_fingerprint
from chordae.features.store_writer import Extraction, store_decoded
from chordae.model.drift_features import Summarise, summarise_any
from chordae.model.representation import Representation
from chordae_store import Store


def decoded_by(
    decode: Callable[[Path, Any], np.ndarray],
    describe: Callable[[Any], str],
    summarise: Summarise = summarise_any,
) -> Representation:
    """`decode` takes a file and the `prepare` section, in any thread, and may raise UnreadableRecordingError.

    Its arrays are made again when that section changes, or any code or library that `decode` reaches.
    """

    def unpack(folder: Path, settings: Any) -> Callable[[Path], np.ndarray]:
        return lambda path: decode(path, settings)

    def store(sources: Mapping[str, Path], names: Sequence[str], settings: Any, into: Store) -> Extraction:
        code = function_fingerprint(decode, settings=settings)
        recipe = {"preparation": settings.model_dump(mode="json"), "code": code}
        return store_decoded(names, sources, lambda path: decode(path, settings), recipe, into)

    return Representation(
        store, lambda name, folder: None, unpack, describe, thread_safe=True, summarise=summarise
    )
