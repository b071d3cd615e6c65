"""What a worker does with one recording: prepare it, check its content, and store the array."""

from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

from chordae.errors import InputError
from chordae.recordings.reading import UnreadableRecordingError, picture_hash
from chordae_store import Store


def storing(
    prepare: Callable[[Path], np.ndarray], keys: Mapping[str, str], about: Mapping[str, str], store: Store
) -> Callable[[str, Path], str | None]:
    """A function of a recording's hash and file, which returns the cause if that is unreadable."""

    def store_one(source: str, path: Path) -> str | None:
        try:
            array = prepare(path)
        except UnreadableRecordingError as error:
            return str(error)
        finally:
            require_content(path, source)
        store.put(keys[source], array, {**about, "source": source})
        return None

    return store_one


def require_content(path: Path, source: str) -> None:
    """Features of other content, stored under this hash, would be served for ever after."""
    try:
        if picture_hash(path) != source:
            raise InputError(f"{path}: the file has changed since it was ingested.")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error
