"""Prepares recordings, checks their content, and stores the arrays."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from chordae.core.console import progress
from chordae.core.errors import InputError
from chordae.recordings.files import content_hash
from chordae.recordings.parallel import map_recordings
from chordae.recordings.recording import UnreadableRecordingError
from chordae_store import Store, key_of


@dataclass(frozen=True)
class Extraction:
    """Encoders go by name, and recordings by the SHA-256 of their file."""

    keys: dict[str, dict[str, str]]
    """The store's key for each encoder and readable recording."""
    unreadable: dict[str, str]
    identities: dict[str, str]
    encoded: dict[str, int]
    """How many recordings each encoder had to encode."""

    def __or__(self, other: "Extraction") -> "Extraction":
        """Both, for the recordings that both could read."""
        unreadable = self.unreadable | other.unreadable
        keys = {
            name: {source: key for source, key in by_source.items() if source not in unreadable}
            for name, by_source in (self.keys | other.keys).items()
        }
        return Extraction(keys, unreadable, self.identities | other.identities, self.encoded | other.encoded)


def store_decoded(
    names: Sequence[str],
    sources: Mapping[str, Path],
    decode: Callable[[Path], np.ndarray],
    recipe: Mapping[str, object],
    store: Store,
) -> Extraction:
    """One array a recording, under each of these names. `recipe` is all that it depends on but its file."""
    keys = {source: key_of(source=source, **recipe) for source in sources}
    missing = {source: sources[source] for source, key in keys.items() if names and not store.intact(key)}
    unreadable: dict[str, str] = {}
    with progress("Preparing recordings", len(missing)) as advance:
        for source, cause in map_recordings(
            store_writer(decode, keys, {"kind": ", ".join(names)}, store), missing
        ):
            unreadable |= {source: cause} if cause else {}
            advance()
    readable = {source: key for source, key in keys.items() if source not in unreadable}
    encoded = len(missing) - len(unreadable)
    return Extraction(dict.fromkeys(names, readable), unreadable, {}, dict.fromkeys(names, encoded))


def store_writer(
    prepare: Callable[[Path], np.ndarray], keys: Mapping[str, str], about: Mapping[str, str], store: Store
) -> Callable[[str, Path], str | None]:
    """A function of a recording's hash and file, which returns the cause if that is unreadable."""

    def store_one(source: str, path: Path) -> str | None:
        try:
            array = prepare(path)
        except UnreadableRecordingError as error:
            return str(error)
        finally:
            require_unchanged(path, source)
        store.put(keys[source], array, {**about, "source": source})
        return None

    return store_one


def require_unchanged(path: Path, source: str) -> None:
    """Features of other content, stored under this hash, would be served for ever after."""
    try:
        same = content_hash(path) == source
    except UnreadableRecordingError:
        same = False
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error
    if not same:
        raise InputError(f"{path}: the file has changed since it was ingested.")
