"""Recordings as clips for a video backbone, or as a frozen encoder's features."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np

from chordae.features.clips import CLIPS, decode_clip, store_clips
from chordae.features.extraction import Extraction, extract
from chordae.features.framing import describe_framing
from chordae.features.params import Preparation
from chordae.features.text_removal import describe_masking
from chordae.model.drift_features import summarise_clip, summarise_features
from chordae.model.frozen_features import FROZEN_FEATURES
from chordae.model.memory_mapping import stack_on_disk
from chordae.model.representation import Representation
from chordae_store import Store


def _store(
    sources: Mapping[str, Path], names: Sequence[str], preparation: Preparation, store: Store
) -> Extraction:
    features = extract(sources, [name for name in names if name != CLIPS], preparation, store)
    return features | store_clips(sources, preparation, store) if CLIPS in names else features


def _pack(name: str, folder: Path) -> None:
    if name != CLIPS:
        FROZEN_FEATURES.pack(name, folder)


def _unpack(folder: Path, preparation: Preparation) -> Callable[[Path], np.ndarray]:
    if (folder / "encoder").is_dir():
        return FROZEN_FEATURES.unpack(folder, preparation)
    # At 224 pixels, 200 clips would take 2 GB.
    return lambda path: stack_on_disk(decode_clip(path, preparation))


def _describe(preparation: Preparation) -> str:
    return (
        f"{describe_masking(preparation)} Up to {preparation.frames} evenly "
        f"spaced frames were {describe_framing(preparation)}."
    )


def _summarise(array: np.ndarray) -> dict[str, float]:
    return summarise_clip(array) if array.dtype == np.uint8 else summarise_features(array)


CLIPS_OR_FEATURES = Representation(_store, _pack, _unpack, _describe, summarise=_summarise)
