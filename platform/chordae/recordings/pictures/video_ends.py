"""Whether a video file is cut short. FFmpeg takes an early end for the recording's, and says nothing.

Each function walks one container's outer structure, and is given the file and its size.
"""

import re
import struct
from typing import BinaryIO

from chordae.recordings.recording import bytes_at

_MP4_MEDIA_BOXES = {b"mdat", b"moof", b"moov"}
_MATROSKA_SEGMENT = b"\x18\x53\x80\x67"


def mp4_is_cut(file: BinaryIO, size: int) -> bool:
    """A row of boxes, each starting with its length and its type."""
    offset, seen = 0, set()
    while offset + 8 <= size:
        header = bytes_at(file, offset, 16)
        length, box = int.from_bytes(header[:4]), header[4:8]
        if length == 1:
            length = int.from_bytes(header[8:])
        seen.add(box)
        if offset + length > size and box in _MP4_MEDIA_BOXES:
            return True
        if length < 8:  # zero: the box runs to the end of the file
            break
        offset += length
    return b"moov" not in seen


def avi_is_cut(file: BinaryIO, size: int) -> bool:
    """One RIFF chunk, or a row of them past a gigabyte."""
    offset = 0
    while (header := bytes_at(file, offset, 8)).startswith(b"RIFF"):
        offset += 8 + int.from_bytes(header[4:], "little")
        if offset > size:
            return True
        offset += offset % 2
    return False


def matroska_is_cut(file: BinaryIO, size: int) -> bool:
    """A tree of elements, each with a name and a length. Live recorders leave the outer lengths unknown."""
    offset = 0
    while offset < size:
        header = bytes_at(file, offset, 13).ljust(13, b"\x80")
        named = 9 - header[0].bit_length()  # leading zeros give a field's width
        sized = 9 - header[named].bit_length()
        if named > 4 or sized > 8:
            return False
        unknown = 2 ** (7 * sized) - 1
        length = int.from_bytes(header[named : named + sized]) & unknown
        offset += named + sized + (0 if length == unknown else length)
        if header[:named] == _MATROSKA_SEGMENT and length != unknown:
            break
    return offset > size


def asf_is_cut(file: BinaryIO, size: int) -> bool:
    """The header and then the data, each starting with a GUID and its length."""
    data = int.from_bytes(bytes_at(file, 16, 8), "little")
    return data + 24 > size or data + int.from_bytes(bytes_at(file, data + 16, 8), "little") > size


def flv_is_cut(file: BinaryIO, size: int) -> bool:
    """A row of tags of sound, video or data. The first may state the file's size."""
    stated = re.search(rb"\0\x08filesize\0(.{8})", bytes_at(file, 0, 1024), re.DOTALL)
    offset = int.from_bytes(bytes_at(file, 5, 4)) + 4
    while (tag := bytes_at(file, offset, 4))[:1] in (b"\x08", b"\x09", b"\x12"):
        offset += 15 + int.from_bytes(tag[1:])
    return offset > size or bool(stated and struct.unpack(">d", stated[1])[0] > size)


def ogg_is_cut(file: BinaryIO, size: int) -> bool:
    """A row of pages, the last of which says that it is."""
    offset, ended = 0, False
    while len(header := bytes_at(file, offset, 27)) == 27 and header.startswith(b"OggS"):
        offset, ended = offset + 27 + header[26] + sum(file.read(header[26])), bool(header[5] & 4)
    return offset > size or (not ended and offset + 27 > size)


def gif_is_cut(file: BinaryIO, size: int) -> bool:
    """Extensions and images, each ending in a chain of short blocks, and then a semicolon."""

    def palette_bytes(flags: bytes) -> int:
        return 6 << (flags[0] & 7) if flags >= b"\x80" else 0

    offset = 13 + palette_bytes(bytes_at(file, 10, 1))
    while (block := bytes_at(file, offset, 10))[:1] in (b"!", b","):
        offset += 2 if block[:1] == b"!" else 11 + palette_bytes(block[9:])
        while length := int.from_bytes(bytes_at(file, offset, 1)):
            offset += 1 + length
        offset += 1
    return offset >= size


def program_stream_is_cut(file: BinaryIO, size: int) -> bool:
    """A row of packets, each after a start code. Few writers mark the end."""
    offset = 0
    while (header := bytes_at(file, offset, 14).ljust(14, b"\xff")).startswith(b"\0\0\1"):
        if header[3] == 0xBA:  # a pack's header, of MPEG-1 or else of MPEG-2
            offset += 12 if header[4] >> 4 == 2 else 14 + (header[13] & 7)
        else:
            offset += 4 if header[3] == 0xB9 else 6 + int.from_bytes(header[4:6])
    return offset > size


def transport_stream_is_cut(file: BinaryIO, size: int) -> bool:
    """Packets of 188 bytes, each of which may follow a time of 4."""
    return bool(size % (188 if bytes_at(file, 0, 377)[::188] == b"GGG" else 192))
