"""DICOM waveforms."""

import re
from contextlib import suppress
from pathlib import Path

import numpy as np
from pydicom.dataset import Dataset
from pydicom.waveforms import multiplex_array

from chordae.recordings.dicom_file import read_dicom
from chordae.recordings.ecg.leads import MAX_FILE_BYTES, Channel, Ecg, assemble
from chordae.recordings.recording import BoundedFile, UnreadableRecordingError

_YEARS_IN = {"Y": 1, "M": 1 / 12, "W": 7 / 365.25, "D": 1 / 365.25}
_MILLISECONDS_IN = {"ms": 1, "s": 1000}
_INTERVALS = {
    "rr interval": "rr_interval",
    "pr interval": "pr_interval",
    "qrs duration": "qrs_duration",
    "qtc interval": "qt_corrected",
}


def read_dicom_waveform(path: Path) -> Ecg:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise UnreadableRecordingError("too large for a resting ECG")
    try:
        with BoundedFile(path) as file:
            dataset = read_dicom(file)
        groups = dataset.WaveformSequence
        # The rhythm strip, and not the median beat.
        index = max(range(len(groups)), key=lambda at: len(groups[at].WaveformData))
        channels, rate = _channels(dataset, index), float(groups[index].SamplingFrequency)
        stated = _stated(dataset)
    except Exception as error:  # pydicom parses lazily, and raises errors of many kinds
        raise UnreadableRecordingError("malformed or uncalibrated DICOM waveform") from error
    return assemble(channels, rate, stated)


def _channels(dataset: Dataset, index: int) -> list[Channel]:
    group = dataset.WaveformSequence[index]
    counts = multiplex_array(dataset, index, as_raw=True).T
    padding = np.frombuffer(group.get("WaveformPaddingValue") or b"", counts.dtype)
    channels = []
    for definition, row in zip(group.ChannelDefinitionSequence, counts, strict=True):
        correction = float(definition.get("ChannelSensitivityCorrectionFactor") or 1)
        values = row * float(definition.ChannelSensitivity) * correction
        values += float(definition.get("ChannelBaseline") or 0)
        values[np.isin(row, padding)] = np.nan
        unit = definition.ChannelSensitivityUnitsSequence[0].CodeValue
        channels.append(Channel(definition.ChannelSourceSequence[0].CodeMeaning, values, unit))
    return channels


def _stated(dataset: Dataset) -> dict[str, str]:
    annotations = dataset.get("WaveformAnnotationSequence", [])
    intervals = {}
    for note in annotations:
        with suppress(AttributeError, KeyError, IndexError, TypeError):  # any other kind of annotation
            name = _INTERVALS[note.ConceptNameCodeSequence[0].CodeMeaning.lower()]
            unit = note.MeasurementUnitsCodeSequence[0].CodeValue
            intervals[name] = float(note.NumericValue) * _MILLISECONDS_IN[unit]
    if rr_interval := intervals.pop("rr_interval", None):
        intervals["ventricular_rate"] = round(60_000 / rr_interval)
    stated = {name: f"{value:g}" for name, value in intervals.items()}
    if age := re.fullmatch(r"(\d+)([YMWD])", dataset.get("PatientAge") or ""):
        stated["age"] = f"{int(age[1]) * _YEARS_IN[age[2]]:g}"
    stated["sex"] = dataset.get("PatientSex") or ""
    stated["statements"] = " ".join(filter(None, (note.get("UnformattedTextValue") for note in annotations)))
    return {name: value for name, value in stated.items() if value}
