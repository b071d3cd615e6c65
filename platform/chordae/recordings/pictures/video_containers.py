"""Where a video file ends. FFmpeg takes an early end for the recording's, and passes over empty frames."""

import os
from typing import BinaryIO

from chordae.recordings.recording import bytes_at

_MP4_MEDIA_BOXES = {b"mdat", b"moof", b"moov"}


def mp4_is_truncated(file: BinaryIO) -> bool:
    """An MP4 file is a row of boxes, each starting with its length and its type."""
    size, offset, seen = file.seek(0, os.SEEK_END), 0, set()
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


def avi_is_truncated(file: BinaryIO) -> bool:
    """An AVI file is one RIFF chunk, or a row of them past a gigabyte."""
    size, offset = file.seek(0, os.SEEK_END), 0
    while (header := bytes_at(file, offset, 8)).startswith(b"RIFF"):
        offset += 8 + int.from_bytes(header[4:], "little")
        if offset > size:
            return True
        offset += offset % 2
    return False


def avi_empty_frames(file: BinaryIO, offset: int, stream: int) -> int:
    """From the chunk at `offset` on. Each means that the frame before it stays."""
    count, names = 0, (b"%02ddc" % stream, b"%02ddb" % stream)
    while len(header := bytes_at(file, offset + offset % 2, 8)) == 8 and header[:4].isalnum():
        length = int.from_bytes(header[4:], "little")
        count += header[:4] in names and not length
        offset += offset % 2 + 8 + (4 if header[:4] in (b"LIST", b"RIFF") else length)  # a list is entered
    return count
