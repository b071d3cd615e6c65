"""Encode recordings on Ray: one process for each core, or a few for each GPU."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from chordae.cluster import ray_session
from chordae.encoders.encoder import Encoder
from chordae.errors import InputError
from chordae.features.encoding import encode_recording
from chordae.features.params import Preparation
from chordae.recordings.reading import UnreadableRecordingError, picture_hash

# Decoding is the slow part beside a GPU, so several processes share each.
_WORKERS_PER_GPU = 4
_BYTES_BESIDE_WEIGHTS = 2**30


class _Worker:
    def load(self, encoder: Encoder, preparation: Preparation) -> None:
        self.encoder, self.preparation = encoder, preparation

    def encode(self, source: str, path: Path) -> np.ndarray | str:
        """The features, or the cause why there are none."""
        try:
            outcome: np.ndarray | str = encode_recording(path, self.encoder, self.preparation)
        except UnreadableRecordingError as error:
            outcome = str(error)
        require_content(path, source)
        return outcome


def require_content(path: Path, source: str) -> None:
    """Features of other content, stored under this hash, would be served for ever after."""
    try:
        if picture_hash(path) != source:
            raise InputError(f"{path}: the file has changed since it was ingested.")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Every worker must see it at this path.") from error


@contextmanager
def worker_pool(most: int, weight_bytes: int) -> Iterator[list[Any]]:
    with ray_session():
        import ray

        resources = ray.cluster_resources()
        gpus = resources.get("GPU", 0)
        # The weights arrive as one copy, and are rearranged into another.
        fitting = resources.get("memory", 0) // (_BYTES_BESIDE_WEIGHTS + 2 * weight_bytes)
        count = max(1, int(min(most, resources.get("CPU", 1), fitting, gpus * _WORKERS_PER_GPU or most)))
        actor = ray.remote(_Worker).options(num_cpus=1, num_gpus=1 / _WORKERS_PER_GPU if gpus else 0)
        workers: list[Any] = [actor.remote() for _ in range(count)]
        try:
            yield workers
        finally:
            for worker in workers:
                ray.kill(worker)


def encode_on(
    workers: list[Any], sources: Mapping[str, Path], encoder: Encoder, preparation: Preparation
) -> Iterator[tuple[str, np.ndarray | str]]:
    """Each source's features or cause, as it is finished. A worker holds one recording at a time."""
    import ray

    shared, waiting, unfinished = ray.put(encoder), iter(sources), len(sources)
    # Only a worker that has answered gets work, so one that a busy cluster never starts delays nothing.
    running: dict[Any, tuple[Any, str | None]] = {
        worker.load.remote(shared, preparation): (worker, None) for worker in workers
    }
    while unfinished:
        (finished,), _ = ray.wait(list(running))
        worker, source = running.pop(finished)
        try:
            outcome = ray.get(finished)
        except InputError as error:
            raise getattr(error, "cause", error) from None  # Ray's wrapper has a traceback for a message
        except ray.exceptions.RayError as error:
            doing = f"encoding {sources[source]}" if source else "loading the encoder"
            raise RuntimeError(f"A worker failed while {doing}. What is finished is stored.") from error
        if (following := next(waiting, None)) is not None:
            running[worker.encode.remote(following, sources[following].absolute())] = (worker, following)
        if source is not None:
            unfinished -= 1
            yield source, outcome
