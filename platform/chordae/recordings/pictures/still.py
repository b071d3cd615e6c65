"""PNG and JPEG stills, through Pillow."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import BinaryIO

import av
import numpy as np
from PIL import ExifTags, Image, ImageOps
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile

from chordae.recordings.pictures.bit_depth import depth_in_use, eight_bit
from chordae.recordings.recording import (
    RecordingFacts,
    UnreadableRecordingError,
    aspect_of,
    bytes_at,
    check_limits,
)

_DENSITIES = ("jfif_density", "aspect", "dpi")  # Pillow's names, each for (across, down)
_QUARTER_TURNS = (5, 6, 7, 8)  # EXIF's orientations that swap rows and columns
_FIRST_CHUNK_AT, _BIT_DEPTH_AT = 8, 24


@dataclass(frozen=True)
class _Still:
    pixels: np.ndarray
    values: np.ndarray  # as `stored_values` gives them
    aspect: float | None

    @property
    def facts(self) -> RecordingFacts:
        return RecordingFacts(1, self.pixels.shape[0], self.pixels.shape[1], None, stated_aspect=self.aspect)

    def frames(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        return (self.pixels for _ in indices)

    def stored_values(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        return (self.values for _ in indices)


@contextmanager
def open_png(file: BinaryIO) -> Iterator[_Still]:
    with _failures_as_damage():
        file.seek(0)
        image = PngImageFile(file)
        check_limits(1, image.height, image.width)
        if image.is_animated:
            raise UnreadableRecordingError("animated PNG")
        image.verify()  # decoding alone ignores the checksums
        file.seek(0)
        image = PngImageFile(file)
        image.load()
        still = (
            _deep_png(image, file) if bytes_at(file, _BIT_DEPTH_AT, 1) == bytes([16]) else _as_still(image)
        )
    yield still


@contextmanager
def open_jpeg(file: BinaryIO) -> Iterator[_Still]:
    with _failures_as_damage():
        file.seek(0)
        image = JpegImageFile(file)
        check_limits(1, image.height, image.width)
        still = _as_still(image)
        refuse_damaged_jpeg(bytes_at(file, 0, -1))
    yield still


def refuse_damaged_jpeg(content: bytes) -> None:
    """Pillow hides libjpeg's warnings and fills what is damaged with grey; FFmpeg can be made to raise."""
    strict = av.CodecContext.create("mjpeg", "r")
    strict.options = {"err_detect": "explode"}
    with suppress(av.error.PatchWelcomeError):  # a rare kind of JPEG that only Pillow reads
        strict.decode(av.Packet(content))


@contextmanager
def _failures_as_damage() -> Iterator[None]:
    try:
        yield
    except (OSError, SyntaxError, ValueError, av.FFmpegError) as error:
        raise UnreadableRecordingError("truncated or damaged image") from error


def _as_still(image: Image.Image) -> _Still:
    upright = ImageOps.exif_transpose(image)
    pixels = _over_black(upright)
    return _Still(pixels, np.asarray(upright) if image.mode == "P" else pixels, _aspect(image))


def _deep_png(image: Image.Image, file: BinaryIO) -> _Still:
    samples = _upright(_deep_samples(image, file), image)
    colours = 3 if samples.shape[-1] >= 3 else 1
    values, alpha = samples[..., :colours], eight_bit(samples[..., colours:], 16)
    shown = np.dstack([eight_bit(values, _png_depth(values, file)), alpha])
    values = values * alpha.all(axis=-1, keepdims=True)
    pixels = _over_black(Image.fromarray(shown if shown.shape[-1] > 1 else shown[..., 0]))
    return _Still(pixels, values if colours == 3 else values[..., 0], _aspect(image))


def _upright(samples: np.ndarray, image: Image.Image) -> np.ndarray:
    """(height, width, channels) turned by the image's EXIF. Pillow holds 16 bits of one channel only."""
    channels = [Image.fromarray(channel) for channel in np.moveaxis(samples, -1, 0)]
    for channel in channels:
        channel.info = image.info
    return np.dstack([np.asarray(ImageOps.exif_transpose(channel)) for channel in channels])


def _over_black(image: Image.Image) -> np.ndarray:
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "black"), image.convert("RGBA"))
    return np.asarray(image.convert("RGB"))


def _aspect(image: Image.Image) -> float | None:
    """A pixel is wider in the direction that has fewer to the inch."""
    across, down = next((image.info[key] for key in _DENSITIES if key in image.info), (1, 1))
    turned = image.getexif().get(ExifTags.Base.Orientation) in _QUARTER_TURNS
    return aspect_of(across, down) if turned else aspect_of(down, across)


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
