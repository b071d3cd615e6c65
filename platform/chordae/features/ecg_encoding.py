"""One ECG to its features, with its encoder's own preprocessing."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from chordae.core.device import chosen_device
from chordae.core.errors import InputError
from chordae.encoders.encoder import Encoder, UnusableEncoderError
from chordae.encoders.front import Front
from chordae.encoders.released.signals import SIGNALS
from chordae.features.activations import require_room
from chordae.features.encoding import finite, repeatable
from chordae.recordings.ecg.leads import LEADS
from chordae_store import Store


def encode_ecg(millivolts: np.ndarray, rate: float, encoder: Encoder) -> np.ndarray:
    """From 10 s of twelve leads to float32 (1, width), or one row of the activations at a cut."""
    device = chosen_device()
    signal = torch.from_numpy(SIGNALS[encoder.model.architecture["library"]](millivolts, rate))
    with repeatable(), torch.no_grad():
        return finite(encoder.model.to(device)(signal[None].to(device)), encoder)


def made_up_signal(encoder: Encoder) -> torch.Tensor:
    """A batch of one, as this encoder takes it."""
    noise = np.random.default_rng(0).normal(size=(len(LEADS), 5000))
    return torch.from_numpy(SIGNALS[encoder.model.architecture["library"]](noise, 500))[None]


def check_ecg_encoder(name: str, encoder: Encoder, preparation: object) -> None:
    if encoder.model.architecture["library"] not in SIGNALS:
        raise InputError(f"Encoder {name} takes pictures. Those for ECGs are {' and '.join(SIGNALS)}.")


def check_ecg_front(
    name: str, front: Encoder, preparation: object, paths: Sequence[Path], store: Store
) -> None:
    assert isinstance(front.model, Front)
    try:
        activations = front.model.check(made_up_signal(front))
    except UnusableEncoderError as error:
        raise InputError(f"Encoder {name}: {error}.") from error
    require_room(name, activations.nbytes * len(paths), store)
