"""The samples of a WFDB record of one segment."""

import math
import re
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from chordae.recordings.ecg.leads import Channel, check_length
from chordae.recordings.ecg.wfdb_header import Header
from chordae.recordings.recording import UnreadableRecordingError

_MISSING_SAMPLE = -(2**15)
_SIXTHS_OF_A_BYTE = {
    "8": 6,
    "80": 6,
    "310": 8,
    "311": 8,
    "212": 9,
    "16": 12,
    "61": 12,
    "160": 12,
    "24": 18,
    "32": 24,
}
_FLAC = ("508", "516", "524")


def read_channels(header: Header) -> list[Channel]:
    if not all(file.is_file() for file in header.files):
        raise UnreadableRecordingError("the header's signal file is missing")
    if not all(0 < abs(float(signal["gain"])) < math.inf for signal in header.signals):
        raise UnreadableRecordingError("an uncalibrated signal")
    if not all(signal["format"] in (*_SIXTHS_OF_A_BYTE, *_FLAC) for signal in header.signals):
        raise UnreadableRecordingError("a signal in no known WFDB format")
    plain = len(header.files) == 1 and all(signal["storage"] in ("16", "16x1") for signal in header.signals)
    values = (_sixteen_bit if plain else _any_format)(header, _length(header))
    return [
        Channel(signal["name"], row, signal["unit"] or "mV")
        for signal, row in zip(header.signals, values, strict=True)
    ]


def _length(header: Header) -> int:
    """As the header states, or else as many samples as the files hold."""
    held = [frames for file in header.files if (frames := _frames_in(file, header)) is not None]
    samples = header.samples or min(held, default=0)
    skew = max(int(signal["skew"] or 0) for signal in header.signals)
    check_length(samples + skew, sum(map(_per_frame, header.signals)))
    if samples > min(held, default=samples):
        raise UnreadableRecordingError("fewer samples than the header states")
    if not samples:
        raise UnreadableRecordingError("no samples" if held else "a compressed signal of no stated length")
    return samples


def _frames_in(file: Path, header: Header) -> int | None:
    signals = [signal for signal in header.signals if signal["file"] == file.name]
    if signals[0]["format"] in _FLAC:
        return None
    stored = max(0, file.stat().st_size - int(signals[0]["offset"] or 0))
    return 6 * stored // (_SIXTHS_OF_A_BYTE[signals[0]["format"]] * sum(map(_per_frame, signals)))


def _per_frame(signal: re.Match[str]) -> int:
    return int(signal["per_frame"] or 0) or 1


def _baseline(signal: re.Match[str]) -> str:
    return signal["baseline"] or signal["zero"] or "0"


def _sixteen_bit(header: Header, samples: int) -> np.ndarray:
    """(signals, samples). The format of nearly every 12-lead set, read without the package's overhead."""
    count, offset = samples * len(header.signals), int(header.signals[0]["offset"] or 0)
    digital = np.fromfile(header.files[0], "<i2", count, offset=offset).reshape(samples, -1).T.copy()
    _compare_checksums(header, digital.sum(axis=1, dtype=np.int16).tolist())
    gain, baseline = np.array([[signal["gain"], _baseline(signal)] for signal in header.signals], float).T
    values = digital.astype(float)  # and then in place, since fresh memory costs more than the arithmetic
    values -= baseline[:, None]
    values /= gain[:, None]
    if digital.min() == _MISSING_SAMPLE:
        values[digital == _MISSING_SAMPLE] = np.nan
    return values


def _any_format(header: Header, samples: int) -> np.ndarray:
    """The package gets a header written here, so it reads only the files and length that were checked."""
    import wfdb  # slow to import

    links = {file.name: f"{number}.dat" for number, file in enumerate(header.files)}
    lines = [f"record {len(header.signals)} {header.rate:f} {samples}"] + [
        f"{links[s['file']]} {s['storage']}+{s['offset'] or 0} {s['gain'].lower()}({_baseline(s)})/mV"
        f" 0 0 {s['first'] or s['zero'] or 0} 0 0 signal{number}"
        for number, s in enumerate(header.signals)
    ]
    with TemporaryDirectory() as folder:
        Path(folder, "record.hea").write_text("\n".join(lines))
        for file in header.files:
            Path(folder, links[file.name]).symlink_to(file.absolute())
        name = f"{folder}/record"
        try:
            stored = wfdb.rdrecord(name, physical=False, smooth_frames=False, ignore_skew=True).e_d_signal
            values = wfdb.rdrecord(name).p_signal.T
        except Exception as error:  # the package has no error of its own for a damaged file
            raise UnreadableRecordingError("a signal file that does not match its header") from error
    _compare_checksums(header, [int(digital.sum()) for digital in stored])
    return values


def _compare_checksums(header: Header, sums: list[int]) -> None:
    """Each is its samples' sum in 16 bits, signed or not. A writer that computes none gives 0."""
    for signal, total in zip(header.signals, sums, strict=True):
        if (stated := int(signal["checksum"] or 0)) and (total - stated) % 2**16:
            raise UnreadableRecordingError("a signal that does not match its checksum")
