"""The files, the hash and the facts of any recording: a picture, an ECG or a row of an array."""

import hashlib
from contextlib import suppress
from pathlib import Path, PurePath

import numpy as np

from chordae.recordings.array_rows import array_file_of, read_row
from chordae.recordings.ecg.reading import is_ecg, read_ecg, signal_hash
from chordae.recordings.ecg.wfdb_header import header_of
from chordae.recordings.file_format import format_of, start_of
from chordae.recordings.formats import RECORDINGS, WFDB
from chordae.recordings.pictures.grey_frames import orientation_of
from chordae.recordings.reading import is_dicom, picture_hash, probe
from chordae.recordings.recording import UnreadableRecordingError

RECORDING_SUFFIXES = {suffix for known in RECORDINGS for suffix in known.suffixes}


def files_of(path: Path) -> list[Path]:
    """The files that hold this recording, the leading one first. Empty if that does not exist."""
    with suppress(OSError, ValueError):  # an impossible name
        leading = header_of(path) or array_file_of(path) or path
        if leading.is_file():
            found = WFDB if header_of(path) else format_of(leading, RECORDINGS)
            return [leading, *(found.files_beside(leading) if found else ())]
    return []


def without_gz(path: PurePath) -> PurePath:
    """Its name without the .gz that NIfTI usually has."""
    return path.with_suffix("") if path.name.lower().endswith(".nii.gz") else path


def looks_like_recording(path: Path) -> bool:
    """Whether a scan of a folder takes this file for a recording. Ultrasound exports bring other XML."""
    formats = [known for known in RECORDINGS if without_gz(path).suffix.lower() in known.suffixes]
    if not formats:
        return is_dicom(path)
    try:
        return any(not known.marker or known.is_marked(start_of(path)) for known in formats)
    except UnreadableRecordingError:
        return True  # so that it is excluded with its cause, and not passed over


def examine(path: Path) -> dict[str, object]:
    """The hash of a recording's content, and the facts that its kind has."""
    if array_file_of(path):
        return {"sha256": row_hash(read_row(path))}
    if is_ecg(path):
        ecg = read_ecg(path)
        facts = {"seconds": ecg.seconds, "sampling_rate": ecg.rate}
        return {"sha256": signal_hash(ecg), "missing_samples": np.isnan(ecg.millivolts).sum(), **facts}
    picture = probe(path)
    return {
        "sha256": picture_hash(path),
        "frames": picture.frames,
        "height": picture.height,
        "width": picture.width,
        "repeats": picture.repeats,
        "pixel_aspect": picture.pixel_aspect,
        "device": picture.device,
        "orientation": orientation_of(picture),
        **dict(zip(("row_mm", "column_mm"), picture.spacing or (), strict=False)),
    }


def content_hash(path: Path) -> str:
    """As in `examine`, without probing a picture."""
    return str(examine(path)["sha256"]) if array_file_of(path) or is_ecg(path) else picture_hash(path)


def row_hash(row: np.ndarray) -> str:
    return hashlib.sha256(repr((row.dtype.str, row.shape)).encode() + row.tobytes()).hexdigest()
