"""Reads a 12-lead ECG, in any of the formats that `recordings/formats.py` lists."""

import hashlib
from pathlib import Path

from chordae.recordings.ecg.leads import Ecg
from chordae.recordings.ecg.wfdb_header import header_of, read_comments
from chordae.recordings.file_format import first_match, format_of, start_of
from chordae.recordings.formats import ECGS, WFDB
from chordae.recordings.not_read import why_not
from chordae.recordings.recording import UnreadableRecordingError


def is_ecg(path: Path) -> bool:
    return bool(header_of(path) or format_of(path, ECGS))


def read_ecg(path: Path) -> Ecg:
    try:
        if header := header_of(path):
            return WFDB.read(header)
        start = start_of(path)
        if found := first_match(ECGS, start):
            return found.read(path)
    except OSError as error:
        raise UnreadableRecordingError(str(error.strerror).lower()) from error
    raise UnreadableRecordingError(f"{why_not('an ECG', start)}")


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
