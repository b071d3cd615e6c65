"""Fill the store with the features of a cohort's recordings, encoding only what it lacks."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from chordae.core.code_hashing.functions import function_fingerprint
from chordae.core.console import progress
from chordae.core.device import chosen_device
from chordae.core.errors import InputError
from chordae.core.params import Strict
from chordae.core.resources import usable_cores, usable_memory, worker_bytes
from chordae.core.shared_storage import on_cluster
from chordae.encoders.depth_bands import DepthBands, by_depth_band
from chordae.encoders.encoder import Encoder, Preprocessing
from chordae.encoders.front import Front, front_of
from chordae.encoders.loading import load_encoder, network_makers
from chordae.features.activations import check_front
from chordae.features.encoding import check_encoder, encode_recording
from chordae.features.encoding_threads import map_in_threads
from chordae.features.sampling import sample_frames
from chordae.features.store_writer import Extraction, require_unchanged, store_writer
from chordae.recordings.parallel import map_recordings_on
from chordae.recordings.recording import UnreadableRecordingError
from chordae_store import Store, key_of

if TYPE_CHECKING:
    from chordae.cluster.pool import Pool

SECONDS_TO_START = 15  # Ray, and a worker with torch and an encoder
_CLIP_PARAMETERS = {"clip", "clip_frames", "clip_stride"}


@dataclass(frozen=True)
class Encoding:
    """How one kind of recording is encoded. Each `Any` is the `prepare` section."""

    read: Callable[[Path, Any], object]  # raises `UnreadableRecordingError`, if `encode` would
    encode: Callable[..., np.ndarray]  # as `encode_recording`
    check: Callable[[str, Encoder, Any], None]
    check_front: Callable[[str, Encoder, Any, Sequence[Path], Store], None]


PICTURES = Encoding(
    partial(sample_frames, clips=False, interpolation="nearest"), encode_recording, check_encoder, check_front
)


@dataclass(frozen=True)
class _EncoderPlan:
    """What is kept of an encoder until its turn, so that the weights of all are never in memory together."""

    name: str
    identity: str
    weight_bytes: int
    keys: dict[str, str]
    missing: list[str]


def extract(
    sources: Mapping[str, Path],
    encoders: Sequence[str],
    preparation: Strict,
    store: Store,
    encoding: Encoding = PICTURES,
) -> Extraction:
    """Afterwards each key holds float32 (instances, width): a row for each sampled frame or clip.

    For the front of an encoder that is to be fine-tuned, a row has the shape of the activations at the cut.
    """
    names = list(dict.fromkeys(encoders))
    load = cache(load_encoder) if len(names) == 1 else load_encoder
    plans = [_plan(name, load(name), sources, preparation, store, encoding) for name in names]
    missing = {source: sources[source] for plan in plans for source in plan.missing}
    unreadable, encoded = _unreadable_at_start(missing, preparation, encoding), {}
    largest = max((plan.weight_bytes for plan in plans if plan.missing), default=0)
    with ExitStack() as running:

        @cache
        def workers() -> "Pool":
            from chordae.cluster.pool import worker_pool  # late, since a warm store needs no Ray

            return running.enter_context(worker_pool(len(missing) - len(unreadable), largest, use_gpus=True))

        for plan in plans:
            # Asked again, since an earlier name may have stood for the same weights.
            todo = {
                source: sources[source]
                for source in plan.missing
                if source not in unreadable and not store.intact(plan.keys[source])
            }
            failures = (
                _encode_missing(plan, load(plan.name), todo, workers, preparation, store, encoding)
                if todo
                else {}
            )
            encoded[plan.name] = len(todo) - len(failures)
            unreadable |= failures
    readable = [source for source in sources if source not in unreadable]
    return Extraction(
        keys={plan.name: {source: plan.keys[source] for source in readable} for plan in plans},
        unreadable=dict(sorted(unreadable.items())),
        identities={plan.name: plan.identity for plan in plans},
        encoded=encoded,
    )


def encoding_fingerprint(
    encoder: Encoder, preparation: Strict, encoding: Encoding = PICTURES
) -> dict[str, str]:
    """What makes the network counts, since the encoder's identity covers only weights and settings."""
    makers = network_makers(encoder.model.architecture)
    makers += [front_of] if isinstance(encoder.model, Front) else []
    makers += [by_depth_band] if isinstance(encoder.model, DepthBands) else []
    return function_fingerprint(encoding.encode, Preprocessing, *makers, settings=preparation)


def _plan(
    name: str,
    encoder: Encoder,
    sources: Mapping[str, Path],
    preparation: Strict,
    store: Store,
    encoding: Encoding,
) -> _EncoderPlan:
    recipe = {
        "encoder": encoder.identity,
        "preparation": preparation.model_dump(
            exclude=None if encoder.model.takes_clips else _CLIP_PARAMETERS
        ),
        "code": encoding_fingerprint(encoder, preparation, encoding),
    }
    keys = {source: key_of(source=source, **recipe) for source in sources}
    missing = [source for source, key in keys.items() if not store.intact(key)]
    if len(missing) == len(keys):  # else an entry proves that it can
        encoding.check(name, encoder, preparation)
    if missing and isinstance(encoder.model, Front):
        encoding.check_front(name, encoder, preparation, [sources[each] for each in missing], store)
    weight_bytes = sum(tensor.nbytes for tensor in encoder.model.state_dict().values())
    return _EncoderPlan(name, encoder.identity, weight_bytes, keys, missing)


def _unreadable_at_start(
    missing: Mapping[str, Path], preparation: Strict, encoding: Encoding
) -> dict[str, str]:
    """Try sources until one reads. Unreadable ones stay missing, and are no reason to start Ray."""
    causes = {}
    for source, path in missing.items():
        require_unchanged(path, source)
        try:
            encoding.read(path, preparation)
        except UnreadableRecordingError as error:
            causes[source] = str(error)
        else:
            break
    return causes


def _encode_missing(
    plan: _EncoderPlan,
    encoder: Encoder,
    sources: Mapping[str, Path],
    workers: Callable[[], "Pool"],
    preparation: Strict,
    store: Store,
    encoding: Encoding,
) -> dict[str, str]:
    """Returns the causes of the recordings that were unreadable."""
    if encoder.identity != plan.identity:
        raise InputError(f"Encoder {plan.name}: its weights changed while features were being extracted.")
    about = {"encoder": plan.name, "precision": getattr(preparation, "precision", "fp32")}

    def writer_for(own: Encoder) -> Callable[[str, Path], str | None]:
        encode = partial(encoding.encode, encoder=own, preparation=preparation)
        return store_writer(encode, plan.keys, about, store)

    def results() -> Iterator[tuple[str, str | None]]:
        left = dict(sources)
        if not (on_cluster() or chosen_device() == "cuda"):
            fitting = usable_memory() // worker_bytes(plan.weight_bytes)
            threads = max(1, min(usable_cores(), fitting))
            yield from map_in_threads(writer_for, encoder, left, threads, SECONDS_TO_START)
        if left:
            yield from map_recordings_on(workers(), writer_for(encoder), left)

    causes: dict[str, str] = {}
    with progress(f"Encoding with {plan.name}", len(sources)) as advance:
        for source, cause in results():
            causes |= {source: cause} if cause else {}
            advance()
    return causes
