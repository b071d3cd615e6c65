"""Prepared waveforms as the arrays that the store holds."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from chordae.console import progress
from chordae.errors import InputError
from chordae.fingerprint import code_fingerprint
from chordae.model.representation import Representation
from chordae.recordings.kinds import examine
from chordae.recordings.recording import UnreadableRecordingError
from chordae.spreading.recordings import map_recordings
from chordae_pipelines.ecg_shd import preparation
from chordae_pipelines.ecg_shd.params import Preparation
from chordae_pipelines.ecg_shd.summary import summarise_waveform
from chordae_store import Store, key_of


@dataclass(frozen=True)
class StoredWaveforms:
    keys: dict[str, dict[str, str]]
    unreadable: dict[str, str]
    encoded: dict[str, int]


def _store(
    sources: Mapping[str, Path], names: Sequence[str], settings: Preparation, store: Store
) -> StoredWaveforms:
    recipe = {"preparation": settings.model_dump(), "code": code_fingerprint(preparation.__name__)}
    keys = {source: key_of(source=source, **recipe) for source in sources}
    missing = [source for source, key in keys.items() if not store.intact(key)]

    def cause_of_failure(source: str, path: Path) -> str | None:
        try:
            waveform = preparation.prepare_file(path, settings)
            if examine(path)["sha256"] != source:
                raise InputError(f"{path} has changed since it was ingested. Run the study again.")
        except UnreadableRecordingError as error:
            return str(error)
        store.put(keys[source], waveform, {"encoder": "ECG waveform", "precision": "fp32", "source": source})
        return None

    unreadable: dict[str, str] = {}
    with progress("Preparing ECGs", len(missing)) as advance:
        for source, cause in map_recordings(
            cause_of_failure, {source: sources[source] for source in missing}
        ):
            unreadable |= {source: cause} if cause else {}
            advance()
    readable = {source: key for source, key in keys.items() if source not in unreadable}
    return StoredWaveforms(
        dict.fromkeys(names, readable), unreadable, dict.fromkeys(names, len(missing) - len(unreadable))
    )


def _pack(name: str, folder: Path) -> None:
    """The preparation has no weights."""


def _unpack(folder: Path, settings: Preparation) -> Callable[[Path], np.ndarray]:
    return partial(preparation.prepare_file, settings=settings)


def _describe(settings: Preparation) -> str:
    low, high = settings.amplitude_range
    return (
        "The first 10 s of each ECG were brought to 250 Hz, and the baseline, a median over 0.2 s and then "
        f"over 0.6 s, was subtracted. Gaps of up to {settings.longest_gap:g} s were bridged by a line. An "
        "ECG was excluded for a longer gap, for lasting under 10 s, for a lead that varies by less than "
        f"{settings.flat_below:g} mV, or if its largest lead spans less than {low:g} or more than {high:g} "
        "mV."
    )


WAVEFORMS = Representation(_store, _pack, _unpack, _describe, thread_safe=True, summarise=summarise_waveform)
