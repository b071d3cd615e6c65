"""DICOM waveforms."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from pydicom.dataset import Dataset
from pydicom.waveforms import multiplex_array

from chordae.recordings.dicom_file import failures_as_damage, read_dicom
from chordae.recordings.ecg.codes import lead_coded
from chordae.recordings.ecg.dicom_annotations import stated_in
from chordae.recordings.ecg.leads import (
    MAX_FILE_BYTES,
    MEASURED_LEADS,
    Channel,
    Ecg,
    assemble,
    lead_named,
)
from chordae.recordings.ecg.spans import NOT_SIMULTANEOUS
from chordae.recordings.recording import BoundedFile, UnreadableRecordingError

# For how many seconds a real signal may rest on one value: in one lead, and in all at once.
_LONGEST_REST, _LONGEST_REST_OF_ALL = 1.0, 0.2


def read_dicom_waveform(path: Path) -> Ecg:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise UnreadableRecordingError("too large for a resting ECG")
    with failures_as_damage():  # to the end, since pydicom parses lazily
        with BoundedFile(path) as file:
            dataset = read_dicom(file)
        index = _rhythm_among(dataset.WaveformSequence)
        group, counts = dataset.WaveformSequence[index], multiplex_array(dataset, index, as_raw=True).T
        counts = counts.reshape(len(group.ChannelDefinitionSequence), -1)
        marked = np.isin(counts, np.frombuffer(group.get("WaveformPaddingValue") or b"", counts.dtype))
        if not dataset.file_meta.TransferSyntaxUID.is_little_endian:
            counts = counts.byteswap()
        channels, rate = _channels(group, counts), float(group.SamplingFrequency)
        gaps, stated = _gaps(counts, marked, rate), stated_in(dataset)

    def without(missing: np.ndarray) -> Ecg:
        pairs = zip(channels, missing, strict=True)
        return assemble(
            (replace(channel, values=np.where(at, np.nan, channel.values)) for channel, at in pairs),
            rate,
            stated,
        )

    ecg = without(gaps)
    return ecg if np.array_equal(gaps, marked) else replace(ecg, as_marked=without(marked).millivolts)


def _rhythm_among(groups: Sequence[Dataset]) -> int:
    """The largest multiplex group of leads, and not a median beat, nor pressures."""
    leads = [set(_names(group)).intersection(MEASURED_LEADS) for group in groups]
    strips = [
        index
        for index, group in enumerate(groups)
        if leads[index] and "MEDIAN" not in str(group.get("MultiplexGroupLabel")).upper()
    ] or range(len(groups))
    best = max(strips, key=lambda index: (len(leads[index]), len(groups[index].WaveformData)))
    if len(leads[best]) < len(set().union(*(leads[index] for index in strips))) == len(MEASURED_LEADS):
        starts = {float(groups[index].get("MultiplexGroupTimeOffset") or 0) for index in strips}
        raise UnreadableRecordingError(
            NOT_SIMULTANEOUS if len(starts) > 1 else "leads that are spread over several multiplex groups"
        )
    return best


def _channels(group: Dataset, counts: np.ndarray) -> list[Channel]:
    channels = []
    for name, definition, row in zip(_names(group), group.ChannelDefinitionSequence, counts, strict=True):
        if not name:  # such as a pressure, which need not be calibrated
            channels.append(Channel(name, row, ""))
            continue
        if not (definition.get("ChannelSensitivity") and definition.get("ChannelSensitivityUnitsSequence")):
            raise UnreadableRecordingError("an uncalibrated signal")
        correction = float(definition.get("ChannelSensitivityCorrectionFactor") or 1)
        values = row * float(definition.ChannelSensitivity) * correction
        values += float(definition.get("ChannelBaseline") or 0)
        channels.append(Channel(name, values, definition.ChannelSensitivityUnitsSequence[0].CodeValue))
    return channels


def _names(group: Dataset) -> list[str]:
    """By code, unless the words name every lead: some converters' codes merely count the channels."""
    sources = [definition.ChannelSourceSequence[0] for definition in group.ChannelDefinitionSequence]
    coded = [lead_coded(str(source.get("CodeValue"))) or "" for source in sources]
    worded = [lead_named(str(source.get("CodeMeaning"))) or "" for source in sources]
    if not set(worded).issuperset(MEASURED_LEADS):
        return [code or word for code, word in zip(coded, worded, strict=True)]
    if coded != worded and sorted(coded) == sorted(worded):
        raise UnreadableRecordingError("leads whose codes and names disagree")
    return worded


def _gaps(counts: np.ndarray, marked: np.ndarray, rate: float) -> np.ndarray:
    """A padding value that the signal passes through, as 0 is, marks a gap only where it lasts."""
    if not marked.any() or marked.all():
        return marked
    signal = counts[~marked]
    if not signal.min() < counts[marked][0] < signal.max():
        return marked
    in_one = np.array([_in_runs(row, _LONGEST_REST * rate) for row in marked])
    return in_one | _in_runs(np.logical_and.reduce(marked), _LONGEST_REST_OF_ALL * rate)


def _in_runs(flags: np.ndarray, longer_than: float) -> np.ndarray:
    run = np.cumsum(np.diff(flags, prepend=False))
    return flags & (np.bincount(run)[run] > longer_than)
