"""Recordings as the features of a frozen encoder."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from chordae.encoders.loading import load_encoder
from chordae.encoders.saving import load_saved_encoder, save_encoder
from chordae.features.encoding import encode_recording
from chordae.features.extraction import extract
from chordae.features.framing import describe_framing
from chordae.features.params import Preparation
from chordae.features.text_removal import describe_masking
from chordae.model.drift_features import summarise_features
from chordae.model.representation import Representation


def _pack(name: str, folder: Path) -> None:
    save_encoder(load_encoder(name), folder / "encoder")


def _unpack(folder: Path, preparation: Preparation) -> Callable[[Path], np.ndarray]:
    return partial(encode_recording, encoder=load_saved_encoder(folder / "encoder"), preparation=preparation)


def _describe(preparation: Preparation) -> str:
    return (
        f"Up to {preparation.frames} evenly spaced frames of each recording were "
        f"{describe_framing(preparation)}, then encoded in {preparation.precision}. A video encoder "
        f"takes clips of {preparation.clip_frames} {preparation.clip} frames. "
        f"{describe_masking(preparation)}"
    )


FROZEN_FEATURES = Representation(extract, _pack, _unpack, _describe, summarise=summarise_features)
