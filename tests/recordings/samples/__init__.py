"""Synthetic files with the quirks of real writers. Each `expected.*` holds its neighbours' right content."""

import zlib
from pathlib import Path

from pydicom import Dataset

SAMPLES = Path(__file__).parent


def write_png(path, samples, significant=None):
    """16 bits of (height, width, channels), which Pillow cannot write."""

    def chunk(name, content):
        return len(content).to_bytes(4) + name + content + zlib.crc32(name + content).to_bytes(4)

    height, width, channels = samples.shape
    header = width.to_bytes(4) + height.to_bytes(4) + bytes([16, (0, 4, 2, 6)[channels - 1], 0, 0, 0])
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in samples)
    depth = chunk(b"sBIT", bytes([significant] * channels)) if significant else b""
    chunks = chunk(b"IHDR", header) + depth + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + chunks)
    return path


def item(**tags):
    dataset = Dataset()
    dataset.update(tags)
    return dataset
