"""The Huffman coding of SCP-ECG: its tables (section 2), and the numbers in a lead's bits."""

import struct
from collections.abc import Iterable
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


class Table:
    """Arrays over the codes, in the order of their bits."""

    def __init__(self, codes: Iterable[Code]) -> None:
        bits, *columns = zip(*sorted(codes), strict=True)
        self.length, self.value, self.is_switch = map(np.array, columns)
        self.prefix = np.array([len(code) for code in bits])
        self.lowest = np.array([int(code.ljust(_WINDOW, "0"), 2) for code in bits])
        self.highest = self.lowest + (1 << (_WINDOW - self.prefix)) - 1


DEFAULT = Table(
    [
        Code("0", 1, 0),
        *(Code("1" * size + "00", size + 2, size) for size in range(1, 9)),
        *(Code("1" * size + "01", size + 2, -size) for size in range(1, 9)),
        Code("1111111110", 18, 0),
        Code("1111111111", 26, 0),
    ]
)


def tables_in(section: bytes) -> list[Table]:
    """There are none where samples are plain 16-bit numbers."""
    count, start, tables = int.from_bytes(section[:2], "little"), 2, []
    if count == _USES_DEFAULT:
        return [DEFAULT]
    if count > _MAX_TABLES:
        raise UnreadableRecordingError(f"more than {_MAX_TABLES} Huffman tables")
    for _ in range(count):
        end = start + 2 + _CODE.size * struct.unpack_from("<H", section, start)[0]
        tables.append(Table(_code(*fields, count) for fields in _CODE.iter_unpack(section[start + 2 : end])))
        start = end
    return tables


def _code(prefix: int, length: int, mode: int, value: int, stored: int, tables: int) -> Code:
    if not 0 < prefix <= min(length, 32) or length > _WINDOW or not (mode or 0 < value <= tables):
        raise UnreadableRecordingError("a malformed Huffman table")
    return Code(f"{stored:032b}"[::-1][:prefix], length, value, is_switch=not mode)  # its first bit is lowest


def decode(data: bytes, tables: list[Table]) -> np.ndarray:
    """Every number up to the end of the bits, whose padding may add a few, or up to bits that are no code."""
    if not tables:
        return np.frombuffer(data, "<i2", len(data) // 2)
    size = 8 * len(data)
    words = np.ndarray(len(data), ">u8", data + bytes(8), strides=(1,)).astype(np.uint64)
    windows = (
        (words[:, None] << np.arange(8, dtype=np.uint64) >> np.uint64(64 - _WINDOW)).view(np.int64).ravel()
    )
    # A state is a table and a bit. For every state at once: the number there, and the state that follows.
    end = len(tables) * size
    following, numbers, is_number = np.empty(end, np.int64), np.empty(end, np.int64), np.empty(end, bool)
    for index, table in enumerate(tables):
        own = slice(index * size, (index + 1) * size)
        code = np.searchsorted(table.lowest, windows, side="right") - 1
        after = np.arange(size) + table.length[code]
        is_code = (code >= 0) & (windows <= table.highest[code]) & (after <= size)
        next_table = np.where(table.is_switch, table.value - 1, index)[code]
        following[own] = np.where(is_code & (after < size), next_table * size + after, end)
        is_number[own] = is_code & ~table.is_switch[code]
        numbers[own] = table.value[code]
        escapes = np.flatnonzero((table.length > table.prefix)[code])
        prefix, length = table.prefix[code[escapes]], table.length[code[escapes]]
        numbers[own][escapes] += windows[escapes] << (64 - _WINDOW + prefix) >> (64 - length + prefix)
    state, visited, step = 0, [], following.data
    while state < end:
        visited.append(state)
        state = step[state]
    states = np.array(visited, np.int64)
    return numbers[states[is_number[states]]]
