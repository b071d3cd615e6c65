"""Grey stills and sequences in MetaImage, the format of CAMUS's first release.

ITK would follow a header to any path, so the few fields are read here, and the pixels must lie beside it.
"""

import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np

from chordae.recordings.pictures.grey_frames import GreyFrames, stated_affine, stated_spacing
from chordae.recordings.recording import (
    Affine,
    RecordingFacts,
    UnreadableRecordingError,
    bytes_at,
    check_limits,
)

SIGNATURE = rb"\s*(ObjectType|NDims) *="
_HEADER_BYTES, _READ_BYTES = 2**14, 2**16
_TYPES = {
    "UCHAR": "u1",
    "CHAR": "i1",
    "USHORT": "u2",
    "SHORT": "i2",
    "INT": "i4",
    "FLOAT": "f4",
    "DOUBLE": "f8",
}
_DAMAGED = "truncated or damaged MetaImage"


def pixel_files(path: Path) -> list[Path]:
    """The other file of a header that does not hold its own pixels."""
    with suppress(OSError, UnreadableRecordingError), path.open("rb") as file:
        if re.match(SIGNATURE, file.read(_HEADER_BYTES)):
            pixels = _place(file)[0]
            return [pixels] if pixels != path and pixels.is_file() else []
    return []


@contextmanager
def open_metaimage(file: BinaryIO) -> Iterator[GreyFrames]:
    """The axes are across, down and time."""
    fields, (pixels, offset) = _header(file)[0], _place(file)
    try:
        sizes = [int(size) for size in fields["DimSize"].split()]
        across, down = map(float, fields.get("ElementSpacing", "1 1").split()[:2])
        order = fields.get("BinaryDataByteOrderMSB") or fields.get("ElementByteOrderMSB", "")
        dtype = np.dtype("<>"[order.lower() == "true"] + _TYPES[fields["ElementType"].removeprefix("MET_")])
        affine = _affine(fields)
    except (KeyError, ValueError) as error:
        raise UnreadableRecordingError(_DAMAGED) from error
    plain = fields.get("ElementNumberOfChannels", "1") == "1" and fields.get("HeaderSize", "0") == "0"
    if len(sizes) not in (2, 3) or min(sizes) < 1 or not plain:
        raise UnreadableRecordingError("MetaImage that is neither a grey image nor a sequence")
    width, height, frames = (*sizes, 1)[:3]
    check_limits(frames, height, width)
    if not pixels.is_file():
        raise UnreadableRecordingError("MetaImage whose file of pixels is missing")

    def values() -> Iterator[np.ndarray]:
        with pixels.open("rb") as stream:
            stream.seek(offset)
            compressed = fields.get("CompressedData", "").lower() == "true"
            for block in _blocks(stream, compressed, height * width * dtype.itemsize, frames):
                yield np.frombuffer(block, dtype).reshape(height, width)

    yield GreyFrames.checked(
        RecordingFacts(frames, height, width, None, stated_spacing(down, across), affine=affine), values
    )


def _affine(fields: dict[str, str]) -> Affine | None:
    """ITK lists the direction of each axis in turn. Its first two coordinates are NIfTI's, negated."""
    if "TransformMatrix" not in fields:
        return None
    axes, matrix = min(len(fields["DimSize"].split()), 3), np.eye(4)
    directions, steps, origin = (
        np.array(fields.get(name, usual * axes).split(), float)
        for name, usual in (("TransformMatrix", ""), ("ElementSpacing", "1 "), ("Offset", "0 "))
    )
    if len(directions) != axes**2:
        return None
    matrix[:axes, :axes], matrix[:axes, 3] = directions.reshape(axes, axes).T * steps, origin
    return stated_affine(np.diag([-1, -1, 1, 1]) @ matrix)


def _header(file: BinaryIO) -> tuple[dict[str, str], int]:
    """Its fields, and its length."""
    start = bytes_at(file, 0, _HEADER_BYTES)
    last = re.search(rb"ElementDataFile *=[^\n]*\n?", start)
    if not last:
        raise UnreadableRecordingError(_DAMAGED)
    lines = (line.partition("=") for line in start[: last.end()].decode(errors="replace").splitlines())
    return {key.strip(): value.strip() for key, _, value in lines}, last.end()


def _place(file: BinaryIO) -> tuple[Path, int]:
    fields, length = _header(file)
    name, header = fields["ElementDataFile"], Path(file.name)
    if name.upper() == "LOCAL":
        return header, length
    if not re.fullmatch(r"[^/\\\0]+\.z?raw", name, re.IGNORECASE):
        raise UnreadableRecordingError("MetaImage whose pixels are not a .raw or .zraw file beside it")
    return header.with_name(name), 0


def _blocks(stream: BinaryIO, compressed: bool, size: int, count: int) -> Iterator[bytes]:
    inflater = zlib.decompressobj()
    try:
        for _ in range(count):
            block = b"" if compressed else stream.read(size)
            while (
                compressed
                and len(block) < size
                and (more := inflater.unconsumed_tail or stream.read(_READ_BYTES))
            ):
                block += inflater.decompress(more, size - len(block))
            if len(block) < size:
                raise UnreadableRecordingError(_DAMAGED)
            yield block
        if compressed:  # the checksum comes last
            inflater.decompress(inflater.unconsumed_tail + stream.read(_READ_BYTES), 1)
    except zlib.error as error:
        raise UnreadableRecordingError(_DAMAGED) from error
    if compressed and not inflater.eof:
        raise UnreadableRecordingError(_DAMAGED)
