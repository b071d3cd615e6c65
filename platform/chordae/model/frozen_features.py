"""Recordings as the features of a frozen encoder."""

import json
from collections.abc import Callable
from pathlib import Path

import numpy as np

from chordae.core.files import write_json
from chordae.encoders.cut_names import BY_DEPTH_BAND, split_cut, whole_encoder
from chordae.encoders.depth_bands import by_depth_band
from chordae.encoders.encoder import Encoder
from chordae.encoders.front import front_of
from chordae.encoders.loading import load_encoder
from chordae.encoders.saving import load_saved_encoder, save_encoder
from chordae.features.encoding import encode_recording
from chordae.features.extraction import extract
from chordae.features.framing import describe_framing
from chordae.features.params import Preparation
from chordae.features.text_removal import describe_masking
from chordae.model.drift_features import summarise_features
from chordae.model.memory_mapping import stack_on_disk
from chordae.model.representation import Representation

_CUT = "cut.json"  # beside the whole pretrained encoder, where the model holds its last layers
_DEPTH_BANDS = "depth_bands.json"  # there too, where the model takes those


def pack_encoder(name: str, folder: Path) -> None:
    save_encoder(load_encoder(whole_encoder(name)), folder / "encoder")
    if name.endswith(BY_DEPTH_BAND):
        write_json(folder / _DEPTH_BANDS, {})
    if cut := split_cut(name):
        write_json(folder / _CUT, {"last_layers": cut[1]})


def packed_encoder(folder: Path) -> Encoder:
    """The one that made the model's stored arrays."""
    whole, cut = load_saved_encoder(folder / "encoder"), folder / _CUT
    if (folder / _DEPTH_BANDS).is_file():
        return by_depth_band(whole)
    return front_of(whole, json.loads(cut.read_bytes())["last_layers"]) if cut.is_file() else whole


def _unpack(folder: Path, preparation: Preparation) -> Callable[[Path], np.ndarray]:
    encoder = packed_encoder(folder)

    def prepare(path: Path) -> np.ndarray:
        array = encode_recording(path, encoder, preparation)
        return stack_on_disk(array) if array.ndim > 2 else array  # activations at a cut are large

    return prepare


def _describe(preparation: Preparation) -> str:
    return (
        f"Up to {preparation.frames} evenly spaced frames of each recording were "
        f"{describe_framing(preparation)}, then encoded in {preparation.precision}. A video encoder "
        f"takes clips of {preparation.clip_frames} {preparation.clip} frames. "
        f"{describe_masking(preparation)}"
    )


FROZEN_FEATURES = Representation(extract, pack_encoder, _unpack, _describe, summarise=summarise_features)
