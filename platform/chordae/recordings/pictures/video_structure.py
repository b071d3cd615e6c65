"""Walks each container's outer structure, from the file and its size, and gives its fault if it has one.

FFmpeg takes an early end for the recording's, and passes over a broken stretch as if it were a pause.
"""

import re
import struct
import zlib
from typing import BinaryIO

from chordae.recordings.recording import bytes_at

TRUNCATED, DAMAGED = "truncated video", "damaged video"
_MP4_MEDIA_BOXES = {b"mdat", b"moof", b"moov"}
_SEGMENT, _CLUSTER, _BLOCK = b"\x18\x53\x80\x67", b"\x1f\x43\xb6\x75", b"\xa3"  # of Matroska
_MIRRORED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def mp4_fault(file: BinaryIO, size: int) -> str | None:
    """A row of boxes, each starting with its length and its type."""
    offset, seen = 0, set()
    while offset + 8 <= size:
        header = bytes_at(file, offset, 16)
        length, box = int.from_bytes(header[:4]), header[4:8]
        if length == 1:
            length = int.from_bytes(header[8:])
        seen.add(box)
        if offset + length > size and box in _MP4_MEDIA_BOXES:
            return TRUNCATED
        if length < 8:  # zero: the box runs to the end of the file
            break
        offset += length
    return None if b"moov" in seen else TRUNCATED


def avi_fault(file: BinaryIO, size: int) -> str | None:
    """One RIFF chunk, or a row of them past a gigabyte."""
    offset = 0
    while (header := bytes_at(file, offset, 8)).startswith(b"RIFF"):
        offset += 8 + int.from_bytes(header[4:], "little")
        if offset > size:
            return TRUNCATED
        offset += offset % 2
    return None


def matroska_fault(file: BinaryIO, size: int) -> str | None:
    """A tree of elements, each with a name and a length. Live recorders leave the outer lengths unknown."""
    offset, end = 0, size
    while offset < end:
        header = bytes_at(file, offset, 13).ljust(13, b"\x80")
        named = 9 - header[0].bit_length()  # leading zeros give a field's width
        sized = 9 - header[named].bit_length()
        if named > 4 or sized > 8:
            return DAMAGED
        name, unknown = header[:named], 2 ** (7 * sized) - 1
        length = int.from_bytes(header[named : named + sized]) & unknown
        offset += named + sized
        if length != unknown and offset + length > end:
            return TRUNCATED if end == size else DAMAGED
        if name == _BLOCK and not header[named + sized]:  # its track
            return DAMAGED
        if name == _SEGMENT and length != unknown:
            end = offset + length
        offset += 0 if name in (_SEGMENT, _CLUSTER) else length
    return None if offset == end else TRUNCATED


def asf_fault(file: BinaryIO, size: int) -> str | None:
    """The header and then the data, each starting with a GUID and its length."""
    data = int.from_bytes(bytes_at(file, 16, 8), "little")
    end = data + 24 if data + 24 > size else data + int.from_bytes(bytes_at(file, data + 16, 8), "little")
    return TRUNCATED if end > size else None


def flv_fault(file: BinaryIO, size: int) -> str | None:
    """A row of tags of sound, video or data. The first may state the file's size."""
    stated = re.search(rb"\0\x08filesize\0(.{8})", bytes_at(file, 0, 1024), re.DOTALL)
    offset = int.from_bytes(bytes_at(file, 5, 4)) + 4
    while (tag := bytes_at(file, offset, 4))[:1] in (b"\x08", b"\x09", b"\x12"):
        offset += 15 + int.from_bytes(tag[1:])
    if max(offset, struct.unpack(">d", stated[1])[0] if stated else 0) > size:
        return TRUNCATED
    return DAMAGED if offset < size else None


def ogg_fault(file: BinaryIO, size: int) -> str | None:
    """A row of pages, each with a checksum. The last says that it is."""
    offset, ended = 0, False
    while offset < size:
        header = bytes_at(file, offset, 27)
        lengths = file.read(header[-1])
        offset += 27 + header[-1] + sum(lengths)
        if offset > size:
            return TRUNCATED
        # Ogg's CRC is zlib's, with the bits in the other order and none inverted.
        page = (header[:22] + bytes(4) + header[26:] + lengths + file.read(sum(lengths))).translate(_MIRRORED)
        crc = zlib.crc32(page, 2**32 - 1) ^ 2**32 - 1
        if not header.startswith(b"OggS") or crc != int.from_bytes(header[22:26].translate(_MIRRORED)):
            return DAMAGED
        ended = bool(header[5] & 4)
    return None if ended else TRUNCATED


def gif_fault(file: BinaryIO, size: int) -> str | None:
    """Extensions and images, each ending in a chain of short blocks, and then a semicolon."""

    def palette_bytes(flags: bytes) -> int:
        return 6 << (flags[0] & 7) if flags >= b"\x80" else 0

    offset = 13 + palette_bytes(bytes_at(file, 10, 1))
    while (block := bytes_at(file, offset, 10))[:1] in (b"!", b","):
        offset += 2 if block[:1] == b"!" else 11 + palette_bytes(block[9:])
        while length := int.from_bytes(bytes_at(file, offset, 1)):
            offset += 1 + length
        offset += 1
    return None if block[:1] == b";" else DAMAGED if block else TRUNCATED


def program_stream_fault(file: BinaryIO, size: int) -> str | None:
    """A row of packets, each after a start code. Few writers mark the end."""
    offset = 0
    while (header := bytes_at(file, offset, 14).ljust(14, b"\xff")).startswith(b"\0\0\1"):
        if header[3] == 0xBA:  # a pack's header, of MPEG-1 or else of MPEG-2
            offset += 12 if header[4] >> 4 == 2 else 14 + (header[13] & 7)
        else:
            offset += 4 if header[3] == 0xB9 else 6 + int.from_bytes(header[4:6])
    return TRUNCATED if offset > size else None


def transport_stream_fault(file: BinaryIO, size: int) -> str | None:
    """Packets of 188 bytes, each of which may follow a time of 4."""
    return TRUNCATED if size % (188 if bytes_at(file, 0, 377)[::188] == b"GGG" else 192) else None
