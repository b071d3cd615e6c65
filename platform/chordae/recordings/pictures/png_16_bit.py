"""The samples of a 16-bit PNG, and how many of their bits are in use."""

from typing import BinaryIO

import av
import numpy as np
from PIL import Image

from chordae.recordings.pictures.bit_depth import depth_in_use
from chordae.recordings.recording import bytes_at

_FIRST_CHUNK_AT, _BIT_DEPTH_AT = 8, 24


def is_deep(file: BinaryIO) -> bool:
    return bytes_at(file, _BIT_DEPTH_AT, 1) == bytes([16])


def deep_samples(image: Image.Image, file: BinaryIO) -> np.ndarray:
    """Uint16 (height, width, channels). Of several channels, Pillow would keep only the high bytes."""
    if image.mode == "I;16":
        return np.asarray(image)[..., None]
    (frame,) = av.CodecContext.create("png", "r").decode(av.Packet(bytes_at(file, 0, -1)))
    rows = np.frombuffer(bytes(frame.planes[0]), ">u2").reshape(frame.height, -1)
    row_length = frame.width * len(frame.format.components)
    return rows[:, :row_length].reshape(frame.height, frame.width, -1).astype(np.uint16)


def png_depth(values: np.ndarray, file: BinaryIO) -> int:
    """With an sBIT chunk, the values are to fill all 16 bits. Some writers leave them at its own depth."""
    if not (stated := _significant_bits(file)):
        return depth_in_use([values])
    return stated if int(values.max()) < 2**stated else 16


def _significant_bits(file: BinaryIO) -> int | None:
    offset = _FIRST_CHUNK_AT
    while (chunk := bytes_at(file, offset, 9))[4:8] not in (b"IDAT", b""):
        if chunk[4:8] == b"sBIT":
            return min(chunk[8], 16)
        offset += 12 + int.from_bytes(chunk[:4])  # its length, type and checksum take 4 bytes each
    return None
