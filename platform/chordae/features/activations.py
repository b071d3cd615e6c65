"""Before a cut encoder's activations are stored: that the cut is exact, and that there is room for them."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import torch
from rich.filesize import decimal

from chordae.core.console import say
from chordae.core.errors import InputError
from chordae.encoders.encoder import Encoder, UnusableEncoderError
from chordae.encoders.front import Front
from chordae.encoders.layers import sharing_weights
from chordae.features.params import Preparation
from chordae.features.sampling import frame_indices
from chordae.recordings.reading import evenly_spaced, open_recording
from chordae.recordings.recording import UnreadableRecordingError
from chordae_store import Store

_SAMPLED = 20  # recordings, whose lengths stand for all


def check_front(
    name: str, encoder: Encoder, preparation: Preparation, paths: Sequence[Path], store: Store
) -> None:
    """`paths` are the recordings that the store lacks."""
    assert isinstance(encoder.model, Front)
    front, size = sharing_weights(encoder.model), preparation.size
    rows = (1, preparation.clip_frames) if front.takes_clips else (2,)
    with torch.random.fork_rng(devices=[]):
        front.adapt_to(size)
        try:
            instance = front.check(torch.randn(*rows, 3, size, size))[0]
        except UnusableEncoderError as error:
            raise InputError(f"Encoder {name}: {error}.") from error
    instances = _mean_instances(paths, preparation, front.takes_clips)
    require_room(name, int(instance.nbytes * instances * len(paths)), store)


def require_room(name: str, needed: int, store: Store) -> None:
    """Says how many bytes these arrays need, and refuses more than the store's disk has."""
    need = f"{name} needs about {decimal(needed)} in the store"
    if type(store) is Store:  # a bucket has no limit
        free = shutil.disk_usage(
            next(each for each in (store.root, *store.root.parents) if each.exists())
        ).free
        if needed > free:
            raise InputError(
                f"{need}, and {store} has {decimal(free)} free. Fine-tune fewer layers, free some "
                "space or, for pictures, lower prepare.frames or prepare.size."
            )
    say(f"  {need}.")


def _mean_instances(paths: Sequence[Path], preparation: Preparation, clips: bool) -> float:
    counts = []
    for at in evenly_spaced(len(paths), _SAMPLED):
        with suppress(UnreadableRecordingError), open_recording(paths[at]) as recording:
            counts.append(len(frame_indices(recording.facts.frames, preparation, clips)))
    return float(np.mean(counts or [0]))
