"""Reads a 12-lead ECG. To add a format, write its reader in this folder and list it in `ECG_FORMATS`."""

import hashlib
import re
from collections.abc import Callable
from pathlib import Path

from chordae.recordings.ecg.leads import Ecg
from chordae.recordings.ecg.muse import read_muse
from chordae.recordings.ecg.wfdb_record import header_of, read_comments, read_wfdb
from chordae.recordings.recording import UnreadableRecordingError

ECG_SUFFIXES = (".hea", ".xml")


def _read_dicom(path: Path) -> Ecg:
    from chordae.recordings.ecg.dicom_waveform import read_dicom_waveform  # pydicom is slow to import

    return read_dicom_waveform(path)


# By a regular expression over the start of the file. A WFDB record is known by its header instead.
ECG_FORMATS = {
    # A DICOM file names its class near its start, and every class of ECG waveform lies under this prefix.
    rb".{128}DICM.{0,256}1\.2\.840\.10008\.5\.1\.4\.1\.1\.9\.1\.": _read_dicom,
    rb"(\xef\xbb\xbf)?\s*<(\?xml|!DOCTYPE RestingECG|RestingECG)": read_muse,
}


def is_ecg(path: Path) -> bool:
    return bool(header_of(path) or _reader_by_content(path))


def read_ecg(path: Path) -> Ecg:
    try:
        if header := header_of(path):
            return read_wfdb(header)
        if reader := _reader_by_content(path):
            return reader(path)
    except OSError as error:
        raise UnreadableRecordingError(str(error.strerror).lower()) from error
    raise UnreadableRecordingError("not a WFDB, MUSE XML or DICOM ECG" if path.exists() else "missing file")


def read_stated(path: Path) -> dict[str, str]:
    """`Ecg.stated`, without decoding a signal that lies in a file of its own. Empty if it is unreadable."""
    try:
        return read_comments(header) if (header := header_of(path)) else read_ecg(path).stated
    except (UnreadableRecordingError, OSError):
        return {}


def signal_hash(ecg: Ecg) -> str:
    """Covers header and signal files alike, and is the same for a copy under another record's name."""
    digest = hashlib.sha256(repr(ecg.rate).encode())
    digest.update((ecg.millivolts if ecg.as_marked is None else ecg.as_marked).data)
    return digest.hexdigest()


def _reader_by_content(path: Path) -> Callable[[Path], Ecg] | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        start = file.read(512)
    return next((read for pattern, read in ECG_FORMATS.items() if re.match(pattern, start, re.DOTALL)), None)
