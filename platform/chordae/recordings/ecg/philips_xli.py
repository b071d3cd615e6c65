"""Philips's XLI compression: each lead's second differences, packed by LZW with codes of 10 bits."""

import struct
from itertools import pairwise

import numpy as np

from chordae.recordings.ecg.differences import from_differences
from chordae.recordings.recording import UnreadableRecordingError

_HEADER = struct.Struct("<Ixxh")  # the bytes that follow, and the first difference
_BITS, _END = 10, 1023
_BIAS = 64
_DAMAGED = "truncated or damaged XLI compression"


def decompress(data: bytes, leads: int, samples: int) -> np.ndarray:
    """Int16 (leads, samples), of the first leads."""
    rows, start = [], 0
    for _ in range(leads):
        if start + _HEADER.size > len(data):
            raise UnreadableRecordingError(_DAMAGED)
        size, first = _HEADER.unpack_from(data, start)
        start += _HEADER.size + size
        if start > len(data):
            raise UnreadableRecordingError(_DAMAGED)
        high, low = np.frombuffer(_unpacked(data[start - size : start], 2 * samples), np.uint8).reshape(2, -1)
        words = high.astype(np.int16) << 8 | low
        # Two samples come first. Each later word is the next sample's difference, with its sign turned.
        rows.append(from_differences(np.r_[words[:2], -first, _BIAS - words[2:]][:samples], order=2))
    return np.array(rows)


def _unpacked(chunk: bytes, size: int) -> bytes:
    bits = np.unpackbits(np.frombuffer(chunk, np.uint8))
    numbers = (
        bits[: len(bits) // _BITS * _BITS].reshape(-1, _BITS) @ (1 << np.arange(_BITS, dtype=np.int16))[::-1]
    )
    codes = numbers[: np.append(numbers == _END, True).argmax()].tolist()
    if not codes or codes[0] > 255:
        raise UnreadableRecordingError(_DAMAGED)
    # Each code but the first adds a string, until the table is full. The rest are only looked up.
    strings = [bytes([byte]) for byte in range(256)]
    for previous, code in pairwise(codes[: _END - 255]):
        if code > len(strings):
            raise UnreadableRecordingError(_DAMAGED)
        strings.append(strings[previous] + strings[code if code < len(strings) else previous][:1])
    parts = [strings[code] for code in codes]
    if sum(map(len, parts)) != size:  # before they are joined, since one code may stand for 768 bytes
        raise UnreadableRecordingError("a lead with another number of samples than it states")
    return b"".join(parts)
