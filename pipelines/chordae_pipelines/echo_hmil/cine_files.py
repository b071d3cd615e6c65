"""Writes a synthetic cine as a scanner would: as DICOM, in one of several encodings."""

import io
from pathlib import Path

import numpy as np
from PIL import Image
from pydicom import Dataset, FileMetaDataset, uid
from pydicom.encaps import encapsulate

FRAME_TIME = 100  # ms


def write_dicom(path: Path, cine: np.ndarray, syntax: uid.UID, **tags: object) -> None:
    """`cine` is uint8 RGB (frames, height, width, 3), and `tags` go by their DICOM keywords."""
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    dataset.SOPClassUID, dataset.Modality = uid.UltrasoundMultiFrameImageStorage, "US"
    dataset.SOPInstanceUID = uid.generate_uid(entropy_srcs=[path.name, str(tags)])
    dataset.set_pixel_data(cine, "RGB", 8, generate_instance_uid=False)
    dataset.FrameTime, dataset.FrameIncrementPointer = FRAME_TIME, "FrameTime"
    for keyword, value in tags.items():
        setattr(dataset, keyword, value)
    if syntax == uid.JPEGBaseline8Bit:
        dataset.PixelData = encapsulate([_jpeg(frame) for frame in cine])
        dataset["PixelData"].VR, dataset["PixelData"].is_undefined_length = "OB", True
        dataset.PhotometricInterpretation, dataset.file_meta.TransferSyntaxUID = "YBR_FULL_422", syntax
    elif syntax.is_compressed:
        dataset.compress(syntax, generate_instance_uid=False)
    dataset.save_as(path, enforce_file_format=True)


def _jpeg(frame: np.ndarray) -> bytes:
    compressed = io.BytesIO()
    Image.fromarray(frame).save(compressed, "JPEG", quality=92, subsampling="4:2:2")
    return compressed.getvalue()
