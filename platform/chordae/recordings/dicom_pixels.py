"""A DICOM image's pixels as RGB, with their colour converted exactly once."""

import io
import struct
from collections.abc import Iterator, Sequence

import numpy as np
from PIL.JpegImagePlugin import JpegImageFile
from pydicom import Dataset, uid
from pydicom.encaps import generate_frames
from pydicom.pixels import apply_color_lut, get_decoder, iter_pixels
from pydicom.pixels.utils import get_expected_length

from chordae.recordings.recording import UnreadableRecordingError
from chordae.recordings.still import refuse_damaged_jpeg

_GREY = ("MONOCHROME1", "MONOCHROME2")
_COLOUR = ("PALETTE COLOR", "RGB", "YBR_FULL", "YBR_FULL_422", "YBR_ICT", "YBR_RCT")


def check_pixels(dataset: Dataset, frames: int) -> None:
    """Refuse, without decoding, pixels that are of an unknown kind or not all there."""
    syntax = dataset.file_meta.TransferSyntaxUID
    if not _can_decode(syntax):
        raise UnreadableRecordingError(f"DICOM compression that is not supported ({syntax.name})")
    if dataset.PhotometricInterpretation not in (*_GREY, *_COLOUR) or dataset.PixelRepresentation:
        raise UnreadableRecordingError("DICOM pixels that are signed, or in an unknown colour space")
    if not dataset.Rows * dataset.Columns or dataset.SamplesPerPixel > 3 or dataset.BitsAllocated > 32:
        raise UnreadableRecordingError("DICOM pixels of an impossible size")
    if syntax.is_encapsulated:
        compressed = _compressed_frames(dataset, frames)
        complete = len(compressed) == frames
        if syntax in uid.JPEG2000TransferSyntaxes:
            _check_jpeg_2000_sizes(compressed, dataset)
    else:
        complete = len(dataset.PixelData) >= get_expected_length(dataset) > 0
    if not complete:
        raise UnreadableRecordingError("DICOM file with another number of frames than it states")


def rgb_frames(dataset: Dataset, indices: Sequence[int], frames: int) -> Iterator[np.ndarray]:
    if dataset.file_meta.TransferSyntaxUID == uid.JPEGBaseline8Bit:
        compressed = _compressed_frames(dataset, frames)
        decoded = (_decode_jpeg(compressed[index], dataset) for index in indices)
    else:
        decoded = (pixels for pixels in iter_pixels(dataset, indices=indices))  # YBR comes out as RGB
    return (_as_displayed(pixels, dataset) for pixels in decoded)


def _can_decode(syntax: uid.UID) -> bool:
    try:
        return get_decoder(syntax).is_available
    except NotImplementedError:
        return False


def _compressed_frames(dataset: Dataset, frames: int) -> list[bytes]:
    return list(generate_frames(dataset.PixelData, number_of_frames=frames))


def _check_jpeg_2000_sizes(compressed: Sequence[bytes], dataset: Dataset) -> None:
    """The decoder sets memory aside by each frame's own header, its SIZ segment (ISO 15444-1, A.5.1)."""
    for frame in compressed:
        right, bottom, left, top = struct.unpack_from(">4I", frame, frame.index(b"\xff\x4f\xff\x51") + 8)
        if (bottom - top, right - left) != (dataset.Rows, dataset.Columns):
            raise UnreadableRecordingError("frames of different sizes")


def _decode_jpeg(content: bytes, dataset: Dataset) -> np.ndarray:
    """Not left to pydicom, which converts a frame with Adobe's marker again after Pillow has."""
    image = JpegImageFile(io.BytesIO(content))
    if image.size != (dataset.Columns, dataset.Rows):
        raise UnreadableRecordingError("frames of different sizes")
    refuse_damaged_jpeg(content)
    components = bytes(layer[0] for layer in image.layer)
    states_its_colours = "jfif" in image.info or "adobe" in image.info or components == b"RGB"
    if dataset.PhotometricInterpretation == "RGB" and not states_its_colours:
        image.draft("YCbCr", image.size)  # libjpeg supposes YCbCr, so this leaves the samples as they are
    return np.asarray(image)


def _as_displayed(pixels: np.ndarray, dataset: Dataset) -> np.ndarray:
    bits = dataset.BitsStored
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        pixels = apply_color_lut(pixels, dataset)[..., :3]
        bits = 8 * pixels.itemsize
    pixels = (pixels >> bits - 8 if bits >= 8 else pixels * (255 / (2**bits - 1))).astype(np.uint8)
    if dataset.PhotometricInterpretation == "MONOCHROME1":
        pixels = 255 - pixels
    return pixels if pixels.ndim == 3 else pixels[..., None].repeat(3, axis=-1)
