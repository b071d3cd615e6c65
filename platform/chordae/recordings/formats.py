"""The formats of videos and stills. Those of ECGs are `ECG_FORMATS`, in `ecg/reading.py`.

To add one, write a module in `pictures/` that opens a file as a `Recording`, and list it in `FORMATS`.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import BinaryIO

from chordae.recordings.file_format import Format
from chordae.recordings.pictures import dicom, metaimage, nifti, still, video
from chordae.recordings.recording import Recording

SIGNATURE_BYTES = 256
Opener = Callable[[BinaryIO], AbstractContextManager[Recording]]

# The first signature that matches wins, whatever the file's suffix.
DICOM: Format[Opener] = Format("DICOM", (".dcm", ".dicom"), rb".{128}DICM", dicom.open_dicom)
FORMATS: tuple[Format[Opener], ...] = (
    DICOM,  # first, since its preamble may be another format's header
    Format("MP4", (".mp4",), rb"....(ftyp|moov|mdat|free|wide)", video.open_mp4),
    Format("AVI", (".avi",), rb"RIFF....AVI ", video.open_avi),
    Format("PNG", (".png",), rb"\x89PNG\r\n\x1a\n", still.open_png),
    Format("JPEG", (".jpg", ".jpeg"), rb"\xff\xd8\xff", still.open_jpeg),
    Format("NIfTI", (".nii",), rb"\x1f\x8b|\x5c\x01\x00\x00|\x00\x00\x01\x5c|....n\+2", nifti.open_nifti),
    Format("MetaImage", (".mhd", ".mha"), metaimage.SIGNATURE, metaimage.open_metaimage),
)
