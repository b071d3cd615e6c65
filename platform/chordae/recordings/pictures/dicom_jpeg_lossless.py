"""Lossless and 12-bit JPEG frames in DICOM, through the libjpeg-turbo in imagecodecs.

pydicom's own plugins for them are GPL (libjpeg), or abort the process on a damaged frame (GDCM). Pillow reads
only 8 bits, and FFmpeg fails on a difference of 32,768, which a black first pixel of 16 bits has.
"""

import numpy as np
from pydicom import Dataset
from pydicom.pixels import convert_color_space

_END = b"\xff\xd9"


def decode_frame(content: bytes, dataset: Dataset) -> np.ndarray:
    """Grey or RGB. The data set alone states the colour space, whatever markers the stream has."""
    from imagecodecs import jpeg8_decode

    space = "GRAYSCALE" if dataset.SamplesPerPixel == 1 else "RGB"  # so that nothing is converted
    coded = content[: content.rindex(_END)].rstrip(b"\xff")  # which may pad before a marker
    # libjpeg makes up what is missing, and says nothing. Then bytes that are added change the picture.
    values, with_more = (
        jpeg8_decode(coded + more + _END, colorspace=space, outcolorspace=space)
        for more in (b"", b"\x5a" * 64)
    )
    if not np.array_equal(values, with_more):
        raise ValueError("a frame that ends early")
    values = values.astype(np.uint8 if dataset.BitsAllocated <= 8 else np.uint16) & 2**dataset.BitsStored - 1
    is_ybr = dataset.PhotometricInterpretation.startswith("YBR")
    return convert_color_space(values, "YBR_FULL", "RGB") if is_ybr else values
