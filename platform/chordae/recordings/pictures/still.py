"""PNG, JPEG, BMP and WebP, through Pillow. PNG and WebP may be animated."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

import av
import numpy as np
from PIL import ExifTags, Image
from PIL.BmpImagePlugin import BmpImageFile
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile
from PIL.WebPImagePlugin import WebPImageFile

from chordae.recordings.pictures.animation import animation_of
from chordae.recordings.pictures.bit_depth import depth_in_use, eight_bit
from chordae.recordings.pictures.pillow_image import (
    Still,
    as_still,
    failures_as_damage,
    rgb_over_black,
    stated_aspect_of,
    upright,
)
from chordae.recordings.recording import Recording, UnreadableRecordingError, bytes_at, check_limits

_FIRST_CHUNK_AT, _SIZE_AT, _BIT_DEPTH_AT = 8, 16, 24  # in a PNG


@contextmanager
def open_png(file: BinaryIO) -> Iterator[Recording]:
    def opened() -> PngImageFile:
        file.seek(0)
        return PngImageFile(file)

    recording: Recording
    with failures_as_damage():
        check_limits(1, *struct.unpack(">2I", bytes_at(file, _SIZE_AT, 8)))  # opening may fill a canvas
        is_deep = bytes_at(file, _BIT_DEPTH_AT, 1) == bytes([16])
        image = opened()
        check_limits(image.n_frames, image.height, image.width)
        image.verify()  # decoding alone ignores the checksums
        if not image.is_animated:
            (image := opened()).load()
            recording = _deep_png(image, file) if is_deep else as_still(image)
        elif is_deep:
            raise UnreadableRecordingError("animated PNG of 16 bits, which is not read")
        else:
            recording = animation_of(opened)
    yield recording


@contextmanager
def open_jpeg(file: BinaryIO) -> Iterator[Still]:
    with failures_as_damage():
        file.seek(0)
        image = JpegImageFile(file)
        check_limits(1, image.height, image.width)
        still = as_still(image)
        refuse_damaged_jpeg(bytes_at(file, 0, -1))
    yield still


@contextmanager
def open_bmp(file: BinaryIO) -> Iterator[Still]:
    with failures_as_damage():
        file.seek(0)
        image = BmpImageFile(file)
        check_limits(1, image.height, image.width)
        if image.mode == "RGBA" and not image.getchannel("A").getbbox():
            image.putalpha(255)  # Windows programs leave the fourth byte at zero
        still = as_still(image)
    yield still


@contextmanager
def open_webp(file: BinaryIO) -> Iterator[Recording]:
    def opened() -> WebPImageFile:
        file.seek(0)
        return WebPImageFile(file)

    with failures_as_damage():
        check_limits(1, *_webp_size(bytes_at(file, 12, 18)))
        image = opened()
        recording: Recording = animation_of(opened) if image.is_animated else as_still(image)
    yield recording


def refuse_damaged_jpeg(content: bytes) -> None:
    """Pillow hides libjpeg's warnings and fills what is damaged with grey; FFmpeg can be made to raise."""
    strict = av.CodecContext.create("mjpeg", "r")
    strict.options = {"err_detect": "explode"}
    with suppress(av.error.PatchWelcomeError):  # a rare kind of JPEG that only Pillow reads
        strict.decode(av.Packet(content))


def _webp_size(chunk: bytes) -> tuple[int, int]:
    """From the first chunk (RFC 9649), since opening sets the canvas aside."""
    if chunk.startswith(b"VP8X"):
        return int.from_bytes(chunk[15:18], "little") + 1, int.from_bytes(chunk[12:15], "little") + 1
    if chunk.startswith(b"VP8L"):
        height, width = divmod(int.from_bytes(chunk[9:13], "little") % 2**28, 2**14)
        return height + 1, width + 1
    width, height = struct.unpack("<2H", chunk[14:])
    return height % 2**14, width % 2**14


def _deep_png(image: Image.Image, file: BinaryIO) -> Still:
    samples = upright(_deep_samples(image, file), image.getexif().get(ExifTags.Base.Orientation))
    colours = 3 if samples.shape[-1] >= 3 else 1
    values, alpha = samples[..., :colours], eight_bit(samples[..., colours:], 16)
    shown = np.dstack([eight_bit(values, _png_depth(values, file)), alpha])
    values = values * alpha.all(axis=-1, keepdims=True)
    pixels = rgb_over_black(Image.fromarray(shown if shown.shape[-1] > 1 else shown[..., 0]))
    return Still(pixels, values if colours == 3 else values[..., 0], stated_aspect_of(image))


def _deep_samples(image: Image.Image, file: BinaryIO) -> np.ndarray:
    """Uint16 (height, width, channels). Of several channels, Pillow would keep only the high bytes."""
    if image.mode == "I;16":
        return np.asarray(image)[..., None]
    (frame,) = av.CodecContext.create("png", "r").decode(av.Packet(bytes_at(file, 0, -1)))
    rows = np.frombuffer(bytes(frame.planes[0]), ">u2").reshape(frame.height, -1)
    row_length = frame.width * len(frame.format.components)
    return rows[:, :row_length].reshape(frame.height, frame.width, -1).astype(np.uint16)


def _png_depth(values: np.ndarray, file: BinaryIO) -> int:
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
