"""The Huffman coding of SCP-ECG: its tables (section 2), and the numbers in a lead's bits."""

import struct
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from chordae.recordings.recording import UnreadableRecordingError

_USES_DEFAULT = 19999
_MAX_TABLES = 8
_CODE = struct.Struct("<BBBhI")
_WINDOW = 56  # the bits that are looked at from each position. A code has 32 at most, and 16 of a number


class Code(NamedTuple):
    bits: str  # as they are sent
    length: int  # with the signed number that may follow
    value: int
    is_switch: bool = False  # to the table `value`, which counts from 1


class Tables:
    """Arrays over the codes of all tables, by table and then in the order of their bits."""

    def __init__(self, tables: Sequence[Iterable[Code]]) -> None:
        rows = [(index, *code) for index, table in enumerate(tables) for code in sorted(table)]
        table, bits, length, value, is_switch = zip(*rows, strict=True)
        self.count, self.length, self.value = len(tables), np.array(length), np.array(value)
        self.prefix, self.is_switch = np.array([len(code) for code in bits]), np.array(is_switch)
        # How many states of `decode` a code moves on, which is at least one.
        self.stride = self.length * self.count + np.where(self.is_switch, self.value - 1 - np.array(table), 0)
        # A key is a table's index, and then a window of bits. These are the keys that start with each code.
        self.lowest = (np.array(table) << _WINDOW) + [int(code.ljust(_WINDOW, "0"), 2) for code in bits]
        self.highest = self.lowest + (1 << (_WINDOW - self.prefix)) - 1


_DEFAULT = (
    Code("0", 1, 0),
    *(Code("1" * size + "00", size + 2, size) for size in range(1, 9)),
    *(Code("1" * size + "01", size + 2, -size) for size in range(1, 9)),
    Code("1111111110", 18, 0),
    Code("1111111111", 26, 0),
)


def tables_in(section: bytes) -> Tables | None:
    """None where samples are plain 16-bit numbers."""
    count, start, tables = int.from_bytes(section[:2], "little"), 2, []
    if count == _USES_DEFAULT:
        return Tables([_DEFAULT])
    if count > _MAX_TABLES:
        raise UnreadableRecordingError(f"more than {_MAX_TABLES} Huffman tables")
    for _ in range(count):
        end = start + 2 + _CODE.size * struct.unpack_from("<H", section, start)[0]
        tables.append([_code(count, *fields) for fields in _CODE.iter_unpack(section[start + 2 : end])])
        start = end
    return Tables(tables) if tables else None


def _code(tables: int, prefix: int, length: int, mode: int, value: int, stored: int) -> Code:
    if not 0 < prefix <= min(length, 32) or length > _WINDOW or not (mode or 0 < value <= tables):
        raise UnreadableRecordingError("a malformed Huffman table")
    return Code(f"{stored:032b}"[::-1][:prefix], length, value, is_switch=not mode)  # its first bit is lowest


def decode(data: bytes, tables: Tables | None) -> np.ndarray:
    """Every number up to the end of the bits, whose padding may add a few, or up to bits that are no code."""
    if not tables:
        return np.frombuffer(data, "<i2", len(data) // 2)
    words = np.ndarray(len(data), ">u8", data + bytes(8), strides=(1,)).astype(np.uint64)
    windows = (words[:, None] << np.arange(8, dtype=np.uint64) >> np.uint64(64 - _WINDOW)).view(np.int64)
    # A state is a bit and a table. The code of every state is found at once, and only the walk is a loop.
    keys = (windows.reshape(-1, 1) + (np.arange(tables.count) << _WINDOW)).ravel()
    codes = np.searchsorted(tables.lowest, keys, side="right") - 1
    states = _walk(tables.stride[codes])
    keys, codes = keys[states], codes[states]
    is_whole = states // tables.count + tables.length[codes] <= 8 * len(data)
    is_sound = np.logical_and.accumulate(is_whole & (codes >= 0) & (keys <= tables.highest[codes]))
    wanted = is_sound & ~tables.is_switch[codes]
    keys, codes = keys[wanted], codes[wanted]
    prefix, extra = tables.prefix[codes], (tables.length - tables.prefix)[codes]
    signed = keys << (64 - _WINDOW + prefix) >> (64 - np.maximum(extra, 1))
    return tables.value[codes] + np.where(extra, signed, 0)


def _walk(strides: np.ndarray) -> np.ndarray:
    """The indices that are reached from 0."""
    state, end, stride, visited = 0, len(strides), strides.data, []
    while state < end:
        visited.append(state)
        state += stride[state]
    return np.array(visited, np.int64)
