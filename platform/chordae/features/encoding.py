"""One recording to its features, in this process. Ray's workers run this same code."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch

from chordae.core.device import chosen_device
from chordae.core.errors import InputError
from chordae.encoders.encoder import Encoder, UnusableEncoderError
from chordae.encoders.released.catalogue import RELEASES
from chordae.features.encoder_optimisation import optimised_for_inference
from chordae.features.params import Preparation
from chordae.features.sampling import sample_frames

# A batch never mixes recordings, so a recording's features cannot depend on the rest of the cohort.
_FRAMES_IN_A_BATCH = 8


def encode_recording(path: Path, encoder: Encoder, preparation: Preparation) -> np.ndarray:
    """Float32 (instances, width). Raises `UnreadableRecordingError`."""
    _require_its_preparation(encoder.identity[:12], encoder, preparation)
    clips = encoder.model.takes_clips
    frames, rows = sample_frames(path, preparation, clips, encoder.preprocessing.interpolation)
    step = 1 if clips else _FRAMES_IN_A_BATCH
    batches = (frames[rows[start : start + step]] for start in range(0, len(rows), step))
    device = chosen_device()
    return np.concatenate([_encode(batch, encoder, preparation, device) for batch in batches])


def check_encoder(name: str, encoder: Encoder, preparation: Preparation) -> None:
    """Refuse an encoder that was made for another preparation, or that fails on a frame of this size."""
    release = RELEASES.get(encoder.model.architecture["library"])
    if release and release.takes == "ecg":
        raise InputError(f"Encoder {name} takes ECGs, and this pipeline reads pictures.")
    if encoder.model.required_preparation:
        return _require_its_preparation(name, encoder, preparation)
    shape = (1, 2) if encoder.model.takes_clips else (1,)
    blank = np.zeros((*shape, preparation.size, preparation.size, 3), np.uint8)
    try:
        _encode(blank, encoder, preparation, "cpu")
    except (UnusableEncoderError, AssertionError, RuntimeError, ValueError) as error:
        raise InputError(f"Encoder {name} cannot take prepare.size {preparation.size}: {error}.") from error


def _require_its_preparation(name: str, encoder: Encoder, preparation: Preparation) -> None:
    required = encoder.model.required_preparation.items()
    if unmet := [f"{key}: {value}" for key, value in required if getattr(preparation, key) != value]:
        raise InputError(f"Encoder {name} learnt from other frames. Under `prepare`, set {', '.join(unmet)}.")


def _encode(pixels: np.ndarray, encoder: Encoder, preparation: Preparation, device: str) -> np.ndarray:
    with repeatable():
        model = optimised_for_inference(encoder, preparation.size, preparation.precision, device)
        with torch.inference_mode(), torch.autocast(device, torch.bfloat16, preparation.precision == "bf16"):
            features = model(encoder.preprocessing.normalised(torch.from_numpy(pixels).to(device))).float()
    return finite(features, encoder)


def finite(features: torch.Tensor, encoder: Encoder) -> np.ndarray:
    if not features.isfinite().all():
        raise InputError(f"Encoder {encoder.identity[:12]} gives features that are not finite numbers.")
    return features.cpu().numpy()


@contextmanager
def repeatable() -> Iterator[None]:
    """The order of a sum, and so its last bits, changes with the number of threads and cuDNN's choices."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.backends.cudnn.flags(enabled=True, benchmark=False, deterministic=True, allow_tf32=False):
            yield
    finally:
        torch.set_num_threads(threads)
