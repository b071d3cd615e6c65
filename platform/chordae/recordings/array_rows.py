"""A recording that is one row of a NumPy file, as in `waveforms.npy#12`. The file is never read whole."""

import re
from pathlib import Path

import numpy as np

from chordae.recordings.ecg.leads import MAX_FILE_BYTES
from chordae.recordings.recording import UnreadableRecordingError

_ROW = re.compile(r"(?P<file>.+\.npy)#(?P<row>\d+)")


def array_file_of(path: Path) -> Path | None:
    parts = _ROW.fullmatch(path.name)
    return path.with_name(parts["file"]) if parts else None


def map_array(file: Path) -> np.ndarray:
    try:
        return np.lib.format.open_memmap(file, mode="r")
    except (OSError, ValueError) as error:
        raise UnreadableRecordingError("not a whole NumPy array") from error


def read_row(path: Path) -> np.ndarray:
    """The map is dropped at once, so that the pages of rows already read do not add up."""
    name, _, row = path.name.rpartition("#")
    array = map_array(path.with_name(name))
    if not array.ndim or int(row) >= len(array):
        raise UnreadableRecordingError("a row beyond the array's end")
    if array[int(row)].nbytes > MAX_FILE_BYTES:
        raise UnreadableRecordingError("too long for a resting ECG")
    return np.array(array[int(row)], order="C")
