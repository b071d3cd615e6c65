"""PNG and JPEG stills, through Pillow."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np
from PIL import Image, ImageOps
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile

from chordae.recordings.recording import RecordingFacts, UnreadableRecordingError, bytes_at, check_limits


@dataclass(frozen=True)
class _Still:
    pixels: np.ndarray

    @property
    def facts(self) -> RecordingFacts:
        return RecordingFacts(1, self.pixels.shape[0], self.pixels.shape[1], None)

    def frames(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        return (self.pixels for _ in indices)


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
        pixels = _as_displayed(PngImageFile(file))
    yield _Still(pixels)


@contextmanager
def open_jpeg(file: BinaryIO) -> Iterator[_Still]:
    with _failures_as_damage():
        file.seek(0)
        image = JpegImageFile(file)
        check_limits(1, image.height, image.width)
        pixels = _as_displayed(image)
        refuse_damaged_jpeg(bytes_at(file, 0, -1))
    yield _Still(pixels)


def indexed_values(path: Path) -> np.ndarray | None:
    """The numbers in a PNG of a palette or of 16 bits, which its appearance loses. None for another file."""
    with suppress(SyntaxError), PngImageFile(path) as image:
        if image.mode in ("P", "I;16"):
            return np.asarray(ImageOps.exif_transpose(image))
    return None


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


def _as_displayed(image: Image.Image) -> np.ndarray:
    image = ImageOps.exif_transpose(image)
    if image.mode == "I;16":
        # Pillow's own conversion clips at 255. The high byte is also what it keeps of 16-bit colour.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "black"), image.convert("RGBA"))
    return np.asarray(image.convert("RGB"))
