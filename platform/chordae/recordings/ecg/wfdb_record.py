"""WFDB records: a text header, and the `.dat` or `.mat` files that it names.

The header is parsed here, because the wfdb package drops the µ of µV, which turns microvolts into volts,
and reads what it can of a malformed line.
"""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from chordae.recordings.ecg.leads import MAX_FILE_BYTES, Channel, Ecg, assemble
from chordae.recordings.recording import UnreadableRecordingError

SIGNAL_SUFFIXES = (".dat", ".mat")
_MISSING_SAMPLE = -(2**15)
_RECORD = re.compile(
    r"[\w.-]+\s+(?P<signals>\d+)\s+(?P<rate>\d+\.?\d*)(?:/\S+)?\s+(?P<samples>\d+)(?:\s+\d+[-:]\S*.*)?"
)
_SIGNAL = re.compile(
    r"(?P<file>\w[\w.-]*)\s+(?P<format>\d+(?:x\d+)?(?::\d+)?)(?:\+(?P<offset>\d+))?\s+"
    r"(?P<gain>-?\d+\.?\d*(?:[eE][-+]?\d+)?)(?:\((?P<baseline>-?\d+)\))?(?:/(?P<unit>\S+))?\s+"
    # The resolution, the zero, the first value, the checksum and the block size, which may stop after any.
    r"(?:\d+\s+(?:(?P<zero>-?\d+)\s+(?:-?\d+\s+(?:(?P<checksum>-?\d+)\s+(?:\d+\s+)?)?)?)?)?"
    r"(?P<name>.+)"
)


@dataclass(frozen=True)
class Header:
    rate: float
    samples: int
    signals: list[re.Match[str]]

    @property
    def files(self) -> list[str]:
        return list(dict.fromkeys(signal["file"] for signal in self.signals))


def header_of(path: Path) -> Path | None:
    """A record may be named by its header, by a signal file, or by its name with no suffix."""
    if path.suffix.lower() == ".hea":
        return path
    stem = path.with_suffix("") if path.suffix.lower() in SIGNAL_SUFFIXES else path
    header = Path(f"{stem}.hea")
    return header if (stem != path or not path.is_file()) and header.is_file() else None


def read_wfdb(path: Path) -> Ecg:
    header = read_header(path)
    for name in header.files:
        if not path.with_name(name).is_file():
            raise UnreadableRecordingError("the header's signal file is missing")
    if 2 * header.samples * len(header.signals) > MAX_FILE_BYTES:
        raise UnreadableRecordingError("too long for a resting ECG")
    if not all(float(signal["gain"]) for signal in header.signals):
        raise UnreadableRecordingError("an uncalibrated signal")
    plain = len(header.files) == 1 and all(signal["format"] in ("16", "16x1") for signal in header.signals)
    values = _sixteen_bit(path, header) if plain else _any_format(path, header)
    channels = (
        Channel(signal["name"], row, signal["unit"] or "mV")
        for signal, row in zip(header.signals, values, strict=True)
    )
    return assemble(channels, header.rate, read_comments(path))


def read_header(path: Path) -> Header:
    first, *rest = [line for line in _lines(path) if not line.startswith("#")] or [""]
    record = _RECORD.fullmatch(first)
    signals = [signal for line in rest if (signal := _SIGNAL.fullmatch(line))]
    if not record or not 0 < int(record["signals"]) == len(signals) == len(rest):
        raise UnreadableRecordingError("malformed WFDB header")
    return Header(float(record["rate"]), int(record["samples"]), signals)


def read_comments(path: Path) -> dict[str, str]:
    """Lines such as `#Age: 85`, by their key in lower case. They are legible even in a malformed header."""
    parts = (line[1:].partition(":") for line in _lines(path) if line.startswith("#"))
    return {key.strip().lower(): value.strip() for key, colon, value in parts if colon}


def _lines(path: Path) -> list[str]:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise UnreadableRecordingError("too large for a WFDB header")
    content = path.read_bytes()
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = content.decode("latin-1")
    return [line.strip() for line in text.splitlines() if line.strip()]


def _sixteen_bit(path: Path, header: Header) -> np.ndarray:
    """(signals, samples). The format of nearly every 12-lead set, read without the package's overhead."""
    first, count = header.signals[0], header.samples * len(header.signals)
    source, offset = path.with_name(first["file"]), int(first["offset"] or 0)
    if source.stat().st_size < offset + 2 * count:
        raise UnreadableRecordingError("fewer samples than the header states")
    digital = np.fromfile(source, "<i2", count, offset=offset).reshape(-1, len(header.signals)).T.copy()
    _compare_checksums(header, digital.sum(axis=1, dtype=np.int16).tolist())
    gain, baseline = np.array([[s["gain"], s["baseline"] or s["zero"] or 0] for s in header.signals], float).T
    values = (digital - baseline[:, None]) / gain[:, None]
    values[digital == _MISSING_SAMPLE] = np.nan
    return values


def _any_format(path: Path, header: Header) -> np.ndarray:
    import wfdb  # slow to import

    name = str(path.absolute().with_suffix(""))
    try:
        stored = wfdb.rdrecord(name, physical=False, smooth_frames=False, ignore_skew=True).e_d_signal
        values = wfdb.rdrecord(name).p_signal.T
    except Exception as error:  # the package has no error of its own for a damaged file
        raise UnreadableRecordingError("a signal file that does not match its header") from error
    _compare_checksums(header, [int(samples.sum()) for samples in stored])
    return values


def _compare_checksums(header: Header, sums: list[int]) -> None:
    """Each is its samples' sum in 16 bits, signed or not. A writer that computes none gives 0."""
    for signal, total in zip(header.signals, sums, strict=True):
        if (stated := int(signal["checksum"] or 0)) and (total - stated) % 2**16:
            raise UnreadableRecordingError("a signal that does not match its checksum")
