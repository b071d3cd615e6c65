"""A DICOM image's pixels as RGB, with their colour converted exactly once."""

import struct
from collections.abc import Iterator, Sequence

import numpy as np
from pydicom import Dataset, uid
from pydicom.encaps import generate_frames
from pydicom.pixels import get_decoder, iter_pixels
from pydicom.pixels.utils import get_expected_length

from chordae.recordings.dicom_file import positive_numbers
from chordae.recordings.pictures.bit_depth import as_rgb, depth_for, depth_in_use, eight_bit
from chordae.recordings.pictures.dicom_jpeg import jpeg_frames
from chordae.recordings.pictures.dicom_lossless import decode_frame
from chordae.recordings.pictures.dicom_palette import palette_of
from chordae.recordings.recording import UnreadableRecordingError

_GREY = ("MONOCHROME1", "MONOCHROME2")
_COLOUR = ("PALETTE COLOR", "RGB", "YBR_FULL", "YBR_FULL_422", "YBR_ICT", "YBR_RCT")
_LOSSY_JPEG = (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit)
_LOSSLESS_JPEG = (uid.JPEGLossless, uid.JPEGLosslessSV1, *uid.JPEGLSTransferSyntaxes)
_START_OF_FRAME = {*range(0xC0, 0xD0), 0xF7} - {0xC4, 0xC8, 0xCC}  # the markers of JPEG, and that of JPEG-LS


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
        # A decoder sets memory aside by each frame's own header.
        size_of = _jpeg_2000_size if syntax in uid.JPEG2000TransferSyntaxes else _jpeg_size
        is_checked = syntax != uid.RLELossless and not _is_plain_jpeg(dataset)
        if is_checked and set(map(size_of, compressed)) - {(dataset.Rows, dataset.Columns)}:
            raise UnreadableRecordingError("frames of different sizes")
    elif dataset["PixelData"].is_undefined_length:
        raise UnreadableRecordingError(
            "compressed DICOM pixels with no transfer syntax that names the compression"
        )
    else:
        complete = len(dataset.PixelData) >= get_expected_length(dataset) > 0
    if not complete:
        raise UnreadableRecordingError("DICOM file with another number of frames than it states")


def rgb_frames(dataset: Dataset, indices: Sequence[int], frames: int) -> Iterator[np.ndarray]:
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        palette = palette_of(dataset)
        return (
            palette.take(values, axis=0, mode="clip") for values in decoded_frames(dataset, indices, frames)
        )
    bits = _depth(dataset, frames)
    levels = (eight_bit(values, bits) for values in decoded_frames(dataset, indices, frames))
    inverted = dataset.PhotometricInterpretation == "MONOCHROME1"
    return (as_rgb(255 - frame if inverted else frame) for frame in levels)


def stored_frames(dataset: Dataset, indices: Sequence[int], frames: int) -> Iterator[np.ndarray]:
    is_numbers = dataset.PhotometricInterpretation == "MONOCHROME2" and 1 < dataset.BitsStored <= 16
    return (decoded_frames if is_numbers else rgb_frames)(dataset, indices, frames)


def decoded_frames(dataset: Dataset, indices: Sequence[int], frames: int) -> Iterator[np.ndarray]:
    """YBR comes out as RGB."""
    syntax = dataset.file_meta.TransferSyntaxUID
    if _is_plain_jpeg(dataset):
        return jpeg_frames(_compressed_frames(dataset, frames), indices, dataset)
    if syntax in (*_LOSSY_JPEG, *_LOSSLESS_JPEG):
        compressed = _compressed_frames(dataset, frames)
        return (decode_frame(compressed[index], dataset) for index in indices)
    return iter_pixels(dataset, indices=indices)


def _is_plain_jpeg(dataset: Dataset) -> bool:
    return dataset.file_meta.TransferSyntaxUID in _LOSSY_JPEG and dataset.BitsStored <= 8


def _depth(dataset: Dataset, frames: int) -> int:
    """Converters state 16 bits for whatever needs two bytes. A window vouches for the range it spans."""
    if dataset.BitsStored != 16:
        return int(dataset.BitsStored)
    centres, widths = (positive_numbers(dataset, keyword) for keyword in ("WindowCenter", "WindowWidth"))
    brightest = centres[0] + widths[0] / 2 - 1 if centres and widths else 0
    return max(depth_for(brightest), depth_in_use(decoded_frames(dataset, range(frames), frames)))


def _can_decode(syntax: uid.UID) -> bool:
    try:
        return syntax in _LOSSLESS_JPEG or get_decoder(syntax).is_available
    except NotImplementedError:
        return False


def _compressed_frames(dataset: Dataset, frames: int) -> list[bytes]:
    return list(generate_frames(dataset.PixelData, number_of_frames=frames))


def _jpeg_2000_size(frame: bytes) -> tuple[int, int]:
    """From its SIZ segment (ISO 15444-1, A.5.1)."""
    right, bottom, left, top = struct.unpack_from(">4I", frame, frame.index(b"\xff\x4f\xff\x51") + 8)
    return bottom - top, right - left


def _jpeg_size(frame: bytes) -> tuple[int, int]:
    """A segment is 0xFF, its marker and its length. Other bytes may pad between segments."""
    at = 2
    while (marker := frame[(at := frame.index(b"\xff", at)) + 1]) not in _START_OF_FRAME:
        at += 1 if marker in (0, 0xFF) else 2 + int.from_bytes(frame[at + 2 : at + 4])
    return struct.unpack_from(">2H", frame, at + 5)
