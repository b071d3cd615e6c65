"""The one way in which a DICOM file is parsed."""

import logging
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO, cast

import numpy as np
from pydicom import Dataset, dcmread, uid
from pydicom.filereader import read_dataset, read_preamble

from chordae.recordings.inflation import BARE, inflated_size
from chordae.recordings.recording import UnreadableRecordingError

DAMAGED = "truncated or damaged DICOM file"
# By whether a data set's value representations are implicit, and whether it is little-endian.
_PLAIN_SYNTAXES: dict[tuple[bool | None, bool | None], uid.UID] = {
    (True, True): uid.ImplicitVRLittleEndian,
    (False, True): uid.ExplicitVRLittleEndian,
    (False, False): uid.ExplicitVRBigEndian,
}


def read_dicom(file: BinaryIO, *, pixels: bool = True) -> Dataset:
    """A bare data set, as old archives and network dumps have, is given the file meta that it lacks."""
    file.seek(0)
    read_preamble(file, force=True)
    meta = read_dataset(file, False, True, stop_when=lambda tag, *_: tag.group != 2)
    if meta.get("TransferSyntaxUID") == uid.DeflatedExplicitVRLittleEndian:
        inflated_size(file, BARE)  # pydicom inflates the whole file at once, even to read its header
    file.seek(0)
    dataset = dcmread(file, stop_before_pixels=not pixels, force=True)
    if not meta.get("TransferSyntaxUID"):
        dataset.file_meta.TransferSyntaxUID = _PLAIN_SYNTAXES[dataset.original_encoding]
    if not meta.get("MediaStorageSOPClassUID") and dataset.get("SOPClassUID"):
        dataset.file_meta.MediaStorageSOPClassUID = dataset.SOPClassUID
    return dataset


@contextmanager
def failures_as_damage() -> Iterator[None]:
    try:
        with _pydicom_silenced():
            yield
    except (UnreadableRecordingError, MemoryError):
        raise
    except Exception as error:  # pydicom and its decoders fail with a dozen unrelated classes
        raise UnreadableRecordingError(DAMAGED) from error


@contextmanager
def _pydicom_silenced() -> Iterator[None]:
    """Its warnings, which it also logs, quote the file's name and its values.

    Files are read in threads, so each adds filters of its own. `catch_warnings` would restore another's.
    """
    filters, ignored = cast("list", warnings.filters), ("ignore", None, Warning, re.compile("pydicom"), 0)
    log, unlogged = logging.getLogger("pydicom"), logging.Filter("no other name")
    filters.insert(0, ignored)
    log.addFilter(unlogged)
    try:
        yield
    finally:
        log.removeFilter(unlogged)
        with suppress(ValueError):  # `warnings.filterwarnings` drops duplicates
            filters.remove(ignored)


def positive_numbers(dataset: Dataset, keyword: str, skip: int = 0) -> list[float]:
    """An element's numbers, or none if any of them is not a positive number."""
    try:
        numbers = np.array(dataset.get(keyword, []), dtype=float, ndmin=1)[skip:]
    except (TypeError, ValueError):
        return []
    return numbers.tolist() if (np.isfinite(numbers) & (numbers > 0)).all() else []
