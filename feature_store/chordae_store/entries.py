"""The format of one entry: a NumPy file, with a description and a checksum after it.

    .npy (version 2.0, C order) | about, as JSON | its length, 4 bytes | SHA-256, 32 bytes

The checksum covers the key and every byte before it, so an entry under another's name is damaged too.
"""

import hashlib
import io
import json
import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.lib import format as npy

# Each format has a folder of its own, so no release can take a newer one's entries for damage.
FORMAT = "v1"
_LENGTH_BYTES, _CHECKSUM_BYTES = 4, 32
_MAX_HEADER_BYTES = 2**14


class MissingEntryError(LookupError):
    """The store has no usable entry under a key. The remedy is to compute it and `put` it."""


class DamagedEntryError(MissingEntryError):
    """The entry's file is there, but is not what was written."""


@dataclass(frozen=True)
class Entry:
    """What is known of an entry without reading its array. `about` is None where it is illegible."""

    key: str
    size: int
    about: dict[str, str] | None


def write_entry(file: BinaryIO, key: str, array: np.ndarray, about: Mapping[str, str]) -> None:
    if array.dtype.kind not in "biufc":
        raise TypeError(f"The store holds arrays of numbers, not of {array.dtype}.")
    if not all(isinstance(text, str) for pair in about.items() for text in pair):
        raise TypeError(f"An entry is described by text alone, not by {about!r}.")
    array = np.asarray(array, order="C")
    header = io.BytesIO()
    npy.write_array_header_2_0(header, npy.header_data_from_array_1_0(array))
    description = json.dumps(dict(about), sort_keys=True).encode()
    checksum = hashlib.sha256(key.encode())
    data = array.reshape(-1).view(np.uint8).data
    for part in (header.getvalue(), data, description, len(description).to_bytes(_LENGTH_BYTES, "little")):
        checksum.update(part)
        file.write(part)
    file.write(checksum.digest())


def map_entry(path: Path, key: str, *, check: bool = True) -> np.ndarray:
    import pyarrow as pa  # late, since an exported model imports this package and has no PyArrow

    # Python's own mmap keeps a descriptor open for each map, which runs out at about a thousand arrays.
    try:
        with pa.memory_map(str(path)) as file:
            content = (
                memoryview(file.read_buffer()).cast("B").toreadonly() if file.size() else memoryview(b"")
            )
    except FileNotFoundError:
        raise MissingEntryError(f"{path}: the store has no such entry.") from None
    if check:
        checksum = hashlib.sha256(key.encode())
        checksum.update(content[:-_CHECKSUM_BYTES])
        if checksum.digest() != bytes(content[-_CHECKSUM_BYTES:]):
            raise DamagedEntryError(f"{path}: the entry does not match its checksum.")
    header = io.BytesIO(content[:_MAX_HEADER_BYTES])
    npy.read_magic(header)
    shape, _, dtype = npy.read_array_header_2_0(header)
    return np.frombuffer(content, dtype, math.prod(shape), offset=header.tell()).reshape(shape)


def describe_entry(file: BinaryIO, key: str) -> Entry:
    size = file.seek(0, os.SEEK_END)
    end = size - _LENGTH_BYTES - _CHECKSUM_BYTES
    file.seek(max(end, 0))
    length = int.from_bytes(file.read(_LENGTH_BYTES), "little")
    if length > end:
        return Entry(key, size, None)
    file.seek(end - length)
    try:
        about = json.loads(file.read(length))
    except ValueError:
        about = None
    return Entry(key, size, about if isinstance(about, dict) else None)
