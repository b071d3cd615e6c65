"""ECGs as a released encoder's features, or as what its fine-tuned part takes."""

from collections.abc import Callable
from pathlib import Path
from threading import Lock

import numpy as np

from chordae.encoders.encoder import Encoder
from chordae.features.ecg_encoding import check_ecg_encoder, check_ecg_front, encode_ecg
from chordae.features.extraction import Encoding
from chordae.model.frozen_features import packed_encoder
from chordae_pipelines.ecg_shd.params import Preparation
from chordae_pipelines.ecg_shd.preparation import read_signal


def encode_file(path: Path, encoder: Encoder, preparation: Preparation) -> np.ndarray:
    return encode_ecg(*read_signal(path, preparation), encoder)


def unpack_encoder(folder: Path, settings: Preparation) -> Callable[[Path], np.ndarray]:
    encoder, lock = packed_encoder(folder), Lock()

    def prepare(path: Path) -> np.ndarray:
        signal = read_signal(path, settings)
        with lock:  # threads may read files side by side, but torch's settings are the whole process's
            return encode_ecg(*signal, encoder)

    return prepare


ECGS = Encoding(read_signal, encode_file, check_ecg_encoder, check_ecg_front)
