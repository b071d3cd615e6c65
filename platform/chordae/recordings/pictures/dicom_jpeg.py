"""JPEG frames in DICOM, whose colour space the header and the stream may each state, or misstate.

Not left to pydicom, which converts a frame with Adobe's marker again after Pillow has.
"""

import io
from collections.abc import Iterator, Sequence

import numpy as np
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile
from pydicom import Dataset

from chordae.recordings.pictures.still import refuse_damaged_jpeg
from chordae.recordings.recording import UnreadableRecordingError

_NEARLY_GREY = 4  # levels
_CLEAR_MARGIN = 0.1  # of a picture's pixels


def jpeg_frames(
    compressed: Sequence[bytes], indices: Sequence[int], dataset: Dataset
) -> Iterator[np.ndarray]:
    """Grey or RGB. The first frame decides how all are read."""
    is_rgb = _holds_rgb(_opened(compressed[0], dataset), dataset.PhotometricInterpretation)
    for index in indices:
        image = _opened(compressed[index], dataset)
        refuse_damaged_jpeg(compressed[index])
        if is_rgb:
            yield _unconverted(image)
        elif image.mode == "RGB" and _marked_as_rgb(image):
            yield np.asarray(Image.frombytes("YCbCr", image.size, image.tobytes()).convert("RGB"))
        else:
            yield np.asarray(image)


def _opened(content: bytes, dataset: Dataset) -> JpegImageFile:
    image = JpegImageFile(io.BytesIO(content))
    if image.size != (dataset.Columns, dataset.Rows):
        raise UnreadableRecordingError("frames of different sizes")
    return image


def _holds_rgb(image: JpegImageFile, photometric: str) -> bool:
    """Where the header and the stream do not both vouch for it, the pixels tell: a scan is mostly grey."""
    if image.mode != "RGB":
        return False
    tagged, marked = photometric == "RGB", _marked_as_rgb(image)
    subsampled = len({layer[1:3] for layer in image.layer}) > 1  # which is done to chroma alone
    stated = tagged and not subsampled if marked is None else marked
    if tagged == marked or (marked is None and subsampled and not tagged):
        return stated
    samples = _unconverted(image)[::4, ::4].astype(int)
    grey_as_rgb = (np.ptp(samples, axis=-1) <= _NEARLY_GREY).mean()
    grey_as_ycbcr = (np.abs(samples[..., 1:] - 128) <= _NEARLY_GREY).all(axis=-1).mean()
    return bool(grey_as_rgb > grey_as_ycbcr) if abs(grey_as_rgb - grey_as_ycbcr) > _CLEAR_MARGIN else stated


def _marked_as_rgb(image: JpegImageFile) -> bool | None:
    """As libjpeg reads the stream, which it takes for YCbCr if it says nothing, or cuts a marker short."""
    if "jfif" in image.info:
        return False
    if "adobe_transform" in image.info:
        return bool(image.info["adobe_transform"] == 0)
    return bytes(layer[0] for layer in image.layer) == b"RGB" or None


def _unconverted(image: JpegImageFile) -> np.ndarray:
    if not _marked_as_rgb(image):
        image.draft("YCbCr", image.size)
    return np.asarray(image)
