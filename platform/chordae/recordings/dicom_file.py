"""The one way in which a DICOM file is parsed."""

import zlib
from typing import BinaryIO

import numpy as np
from pydicom import Dataset, dcmread, uid
from pydicom.filereader import read_dataset, read_preamble

from chordae.recordings.recording import UnreadableRecordingError

MAX_INFLATED_BYTES = 2**29
_BLOCK_BYTES = 2**14  # inflates to 17 MB at most


def read_dicom(file: BinaryIO, *, pixels: bool = True) -> Dataset:
    file.seek(0)
    read_preamble(file, force=False)
    meta = read_dataset(file, False, True, stop_when=lambda tag, *_: tag.group != 2)
    if meta.get("TransferSyntaxUID") == uid.DeflatedExplicitVRLittleEndian:
        _check_inflated_size(file)
    file.seek(0)
    return dcmread(file, stop_before_pixels=not pixels)


def positive_numbers(dataset: Dataset, keyword: str, skip: int = 0) -> list[float]:
    """An element's numbers, or none if any of them is not a positive number."""
    try:
        numbers = np.array(dataset.get(keyword, []), dtype=float, ndmin=1)[skip:]
    except (TypeError, ValueError):
        return []
    return numbers.tolist() if (np.isfinite(numbers) & (numbers > 0)).all() else []


def _check_inflated_size(file: BinaryIO) -> None:
    """pydicom inflates the whole file at once, even to read its header."""
    inflater, size = zlib.decompressobj(-zlib.MAX_WBITS), 0
    while not inflater.eof and (block := file.read(_BLOCK_BYTES)):
        if (size := size + len(inflater.decompress(block))) > MAX_INFLATED_BYTES:
            raise UnreadableRecordingError(f"more than {MAX_INFLATED_BYTES // 2**20} MiB once inflated")
