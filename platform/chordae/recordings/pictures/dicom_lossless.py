"""Frames of lossless JPEG, 12-bit JPEG and JPEG-LS in DICOM, through libjpeg-turbo and CharLS in imagecodecs.

pydicom's own plugins are GPL (libjpeg), or on a damaged frame abort the process (GDCM) or stall (pyjpegls).
Pillow reads only 8 bits, and FFmpeg fails on a difference of 32,768, as a black first pixel of 16 bits has.
"""

import re
from itertools import islice

import numpy as np
from pydicom import Dataset, uid
from pydicom.pixels import convert_color_space

_END = b"\xff\xd9"
_SCAN, _MOST_SCANS = re.compile(rb"\xff\xda.{8}(?:[^\xff]++|\xff[\0-\x7f])*+", re.DOTALL), 4  # up to a marker


def decode_frame(content: bytes, dataset: Dataset) -> np.ndarray:
    """Grey or RGB. The data set alone states the colour space, whatever markers the stream has."""
    is_grey = dataset.SamplesPerPixel == 1
    is_ls = dataset.file_meta.TransferSyntaxUID in uid.JPEGLSTransferSyntaxes
    values = _jpeg_ls(content) if is_ls else _jpeg(content, is_grey)
    if values.shape != (dataset.Rows, dataset.Columns, *(() if is_grey else (3,))):
        raise ValueError("a frame of another shape than the data set states")
    values = values.astype(np.uint8 if dataset.BitsAllocated <= 8 else np.uint16) & 2**dataset.BitsStored - 1
    is_ybr = dataset.PhotometricInterpretation.startswith("YBR")
    return convert_color_space(values, "YBR_FULL", "RGB") if is_ybr else values


def _jpeg(content: bytes, is_grey: bool) -> np.ndarray:
    from imagecodecs import jpeg8_decode

    space = "GRAYSCALE" if is_grey else "RGB"  # in and out, so that nothing is converted
    coded = content[: content.rindex(_END)].rstrip(b"\xff")  # which may pad before a marker
    # libjpeg makes up what is missing, and says nothing. Then bytes that are added change the picture.
    values, with_more = (
        jpeg8_decode(coded + more + _END, colorspace=space, outcolorspace=space)
        for more in (b"", b"\x5a" * 64)
    )
    if not np.array_equal(values, with_more):
        raise ValueError("a frame that ends early")
    return values


def _jpeg_ls(content: bytes) -> np.ndarray:
    from imagecodecs import JpeglsError, jpegls_decode

    # CharLS 2.4 spins for billions of turns if a scan runs out in the middle of a code, but fails at once if
    # it runs into zeros. So each scan is first tried with zeros after it, which a sound one leaves unread.
    for scan in islice(_SCAN.finditer(content), _MOST_SCANS):
        try:
            jpegls_decode(content[: scan.end()] + bytes(32) + _END)
        except JpeglsError as error:
            if "structural problem" in str(error):
                raise
    return jpegls_decode(content)
