"""EDF, EDF+ and their 24-bit twins, BDF and BDF+."""

import re
from contextlib import suppress
from datetime import date
from pathlib import Path

import edfio
import numpy as np

from chordae.recordings.ecg.leads import MAX_FILE_BYTES, Channel, Ecg, assemble, check_length, lead_named
from chordae.recordings.ecg.stated import stated_facts
from chordae.recordings.recording import UnreadableRecordingError

_BLOCK = 256  # bytes of the header, for the file and for each signal
_HEADER_BYTES, _RECORDS, _SIGNALS = slice(184, 192), slice(236, 244), slice(252, 256)
_BEFORE_SAMPLE_COUNTS = 216  # bytes a signal
_ONSET = re.compile(rb"([-+]\d+(?:\.\d*)?)\x14\x14")  # the empty annotation that times each record


def read_edf(path: Path) -> Ecg:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise UnreadableRecordingError("too long for a resting ECG")
    content = path.read_bytes()
    is_bdf = content.startswith(b"\xff")
    try:
        header, records = _whole_records(content, 3 if is_bdf else 2)
        read = edfio.read_bdf if is_bdf else edfio.read_edf
        file = read(header + records.tobytes(), header_encoding="latin-1")  # writers put µV, against the rule
        leads = [signal for signal in file.signals if lead_named(signal.label)]
        if any(s.digital_min >= s.digital_max or not abs(s.physical_max - s.physical_min) > 0 for s in leads):
            raise UnreadableRecordingError("an uncalibrated signal")
        channels = [Channel(signal.label, signal.data, signal.physical_dimension) for signal in leads]
    except (ValueError, ArithmeticError, UnboundLocalError) as error:  # the last, for records of no duration
        raise UnreadableRecordingError("malformed EDF header") from error
    rates = {signal.sampling_frequency for signal in leads}
    if len(rates) != 1:
        raise UnreadableRecordingError("leads at different sampling rates" if rates else "no ECG lead")
    rate = round(rates.pop(), 6)  # 35 samples in 0.07 s
    if file.reserved[3:5] == "+D":
        channels = _with_gaps(channels, records, rate)
    return assemble(channels, rate, _stated(file))


def _whole_records(content: bytes, sample_bytes: int) -> tuple[bytes, np.ndarray]:
    """The header with the true count, and (records, bytes). edfio only warns of a file that is cut short."""
    signals = int(content[_SIGNALS]) if len(content) >= _BLOCK else 0
    start, counts_at = _BLOCK * (signals + 1), _BLOCK + _BEFORE_SAMPLE_COUNTS * signals
    if len(content) < start:
        raise UnreadableRecordingError("an EDF header that is cut short")
    counts = [int(content[at : at + 8]) for at in range(counts_at, counts_at + 8 * signals, 8)]
    stated = int(content[_RECORDS])  # -1 until the recorder closes the file
    if min(counts) < 1 or stated < -1 or int(content[_HEADER_BYTES]) != start:
        raise ValueError("Impossible sizes.")
    size = sample_bytes * sum(counts)
    held = (len(content) - start) // size
    if stated not in (-1, held):
        raise UnreadableRecordingError(
            f"{'fewer' if held < stated else 'more'} samples than the header states"
        )
    if not held:
        raise UnreadableRecordingError("no samples")
    header = content[: _RECORDS.start] + b"%-8d" % held + content[_RECORDS.stop : start]
    return header, np.frombuffer(content, np.uint8, held * size, start).reshape(held, size)


def _with_gaps(channels: list[Channel], records: np.ndarray, rate: float) -> list[Channel]:
    """Each record at its own time, and missing samples between. edfio does not give those times."""
    found = [_ONSET.findall(record.tobytes()) for record in records]
    if any(len(onsets) != 1 for onsets in found):
        raise UnreadableRecordingError("a discontinuous recording whose times cannot be read")
    seconds = [float(onset) for (onset,) in found]
    length = len(channels[0].values) // len(records)
    check_length((max(seconds) - min(seconds)) * rate + length)
    starts = np.round(np.subtract(seconds, seconds[0]) * rate).astype(int)
    if (np.diff(starts) < length).any():
        raise UnreadableRecordingError("a discontinuous recording whose parts overlap")
    values = np.full((len(channels), starts[-1] + length), np.nan)
    values[:, (starts[:, None] + np.arange(length)).ravel()] = [channel.values for channel in channels]
    return [Channel(channel.name, row, channel.unit) for channel, row in zip(channels, values, strict=True)]


def _stated(file: edfio.Edf | edfio.Bdf) -> dict[str, str]:
    """Plain EDF has only free text. EDF+ has fields, and X for one that is unknown."""
    if file.reserved[3:4] != "+":
        return {}
    born: date | None = None
    recorded: date | None = None
    with suppress(ValueError, OverflowError):
        recorded = file.recording.startdate
        born = file.patient.birthdate
    code, sex = (field * (field != "X") for field in (file.patient.code, file.patient.sex))
    return stated_facts(patient_id=code, sex=sex, born=born, recorded=recorded)
