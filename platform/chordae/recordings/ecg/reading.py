"""Reads a 12-lead ECG. To add a format, write its reader in this folder and list it in `ECG_FORMATS`."""

import hashlib
from collections.abc import Callable
from pathlib import Path

from chordae.recordings.ecg.leads import Ecg
from chordae.recordings.ecg.muse import read_muse
from chordae.recordings.ecg.wfdb_record import header_of, read_comments, read_wfdb
from chordae.recordings.file_format import Format, any_of
from chordae.recordings.recording import UnreadableRecordingError

Opener = Callable[[Path], Ecg]
_XML = rb"(\xef\xbb\xbf)?\s*<(\?xml|!DOCTYPE RestingECG|RestingECG)"


def _read_dicom(path: Path) -> Ecg:
    from chordae.recordings.ecg.dicom_waveform import read_dicom_waveform  # pydicom is slow to import

    return read_dicom_waveform(path)


# A path that names a WFDB header is that record. Any other file goes to the first format whose signature
# matches its first 512 bytes and whose marker it has, or else to the first whose signature matches.
# A file that none of them matches is taken for a picture.
WFDB: Format[Opener] = Format("WFDB", (".hea",), None, read_wfdb)
ECG_FORMATS: tuple[Format[Opener], ...] = (
    # A DICOM file names its class near its start, and every class of ECG waveform lies under this prefix.
    Format("DICOM", (".dcm",), rb".{128}DICM.{0,256}1\.2\.840\.10008\.5\.1\.4\.1\.1\.9\.1\.", _read_dicom),
    Format("MUSE XML", (".xml",), _XML, read_muse, marker=b"RestingECG"),
    WFDB,
)


def is_ecg(path: Path) -> bool:
    return bool(header_of(path) or _format_by_content(path))


def read_ecg(path: Path) -> Ecg:
    try:
        if header := header_of(path):
            return WFDB.open(header)
        if found := _format_by_content(path):
            return found.open(path)
    except OSError as error:
        raise UnreadableRecordingError(str(error.strerror).lower()) from error
    unknown = f"not a {any_of(reversed(ECG_FORMATS))} ECG"  # the most usual first
    raise UnreadableRecordingError(unknown if path.exists() else "missing file")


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


def _format_by_content(path: Path) -> Format[Opener] | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        start = file.read(512)
    matching = (known for known in ECG_FORMATS if known.matches(start))
    return max(matching, key=lambda known: known.has_marker(path), default=None)
