"""Measures a compressed stream before a library inflates it all at once."""

import zlib
from typing import BinaryIO

from chordae.recordings.recording import UnreadableRecordingError

MAX_INFLATED_BYTES = 2**29
BARE, ZLIB_OR_GZIP = -zlib.MAX_WBITS, 32 + zlib.MAX_WBITS  # what is wrapped round the stream
_BLOCK_BYTES = 2**14  # inflates to 17 MB at most


def inflated_size(file: BinaryIO, wrapper: int) -> int:
    """From the file's position on. Raises `zlib.error` if the stream is cut short or fails its checksum."""
    inflater, size = zlib.decompressobj(wrapper), 0
    while not inflater.eof:
        if not (block := file.read(_BLOCK_BYTES)):
            raise zlib.error("the stream ends early")
        if (size := size + len(inflater.decompress(block))) > MAX_INFLATED_BYTES:
            raise UnreadableRecordingError(f"more than {MAX_INFLATED_BYTES // 2**20} MiB once inflated")
    return size
