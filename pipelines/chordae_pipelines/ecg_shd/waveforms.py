"""The arrays that the store holds: prepared waveforms or, under an encoder's name, its features.

An encoder's code is imported late, since it needs torch.
"""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from chordae.encoders.names import split_name
from chordae.model.decoded import decoded_by
from chordae.model.drift_features import summarise_any, summarise_features
from chordae.model.representation import Representation
from chordae.recordings.ecg.leads import LEADS
from chordae_pipelines.ecg_shd.drift_features import summarise_waveform
from chordae_pipelines.ecg_shd.params import WAVEFORM, Preparation
from chordae_pipelines.ecg_shd.preparation import prepare_file
from chordae_store import Store

if TYPE_CHECKING:
    from chordae.features.extraction import Extraction

_AS_ECHONEXT = "brought to 250 Hz, and the baseline, a median over 0.2 s and then over 0.6 s, was subtracted"


def _describe(settings: Preparation, how: str = _AS_ECHONEXT) -> str:
    low, high = settings.amplitude_range
    return (
        f"The first 10 s of each ECG were {how}. Gaps of up to {settings.longest_gap:g} s were bridged by a "
        "line. An ECG was excluded for a longer gap, for lasting under 10 s, for a lead that varies by less "
        f"than {settings.flat_below:g} mV, or if its largest lead spans less than {low:g} or more than "
        f"{high:g} mV."
    )


def _describe_named(name: str, settings: Preparation) -> str:
    if name == WAVEFORM:
        return _describe(settings)
    from chordae.encoders.released.signals import describe_signal

    return _describe(settings, describe_signal(split_name(name)[0]))


_PREPARED = decoded_by(prepare_file, _describe)


def _store(
    sources: Mapping[str, Path], names: Sequence[str], settings: Preparation, store: Store
) -> "Extraction":
    if not (encoders := [name for name in names if name != WAVEFORM]):
        return _PREPARED.store(sources, names, settings, store)
    from chordae.features.extraction import extract
    from chordae_pipelines.ecg_shd.encoded import ECGS

    features = extract(sources, encoders, settings, store, ECGS)
    return features | _PREPARED.store(sources, [WAVEFORM], settings, store) if WAVEFORM in names else features


def _pack(name: str, folder: Path) -> None:
    if name != WAVEFORM:
        from chordae.model.frozen_features import pack_encoder

        pack_encoder(name, folder)


def _unpack(folder: Path, settings: Preparation) -> Callable[[Path], np.ndarray]:
    if not (folder / "encoder").is_dir():
        return _PREPARED.unpack(folder, settings)
    from chordae_pipelines.ecg_shd.encoded import unpack_encoder

    return unpack_encoder(folder, settings)


def _summarise(array: np.ndarray) -> dict[str, float]:
    if len(array) == len(LEADS):  # an encoder's has one row
        return summarise_waveform(array)
    return summarise_features(array) if array.ndim == 2 else summarise_any(array)


WAVEFORMS = Representation(
    _store, _pack, _unpack, _describe, thread_safe=True, summarise=_summarise, describe_named=_describe_named
)
