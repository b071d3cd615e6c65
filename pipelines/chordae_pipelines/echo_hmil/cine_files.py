"""Writes a synthetic cine as a scanner would: as DICOM in one of several encodings, or as a video."""

import io
from pathlib import Path

import av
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


def write_video(path: Path, cine: np.ndarray) -> None:
    # One thread and the bitexact flags keep the processor and the library's version out of the bytes.
    with av.open(str(path), "w", options={"fflags": "+bitexact"}) as container:
        options = {"flags": "+bitexact", "threads": "1", "qmin": "2", "qmax": "2"}
        stream = container.add_stream("mjpeg", rate=1000 // FRAME_TIME, options=options)
        stream.height, stream.width, stream.pix_fmt = *cine.shape[1:3], "yuvj422p"
        for frame in cine:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="rgb24")))
        container.mux(stream.encode())


def _jpeg(frame: np.ndarray) -> bytes:
    compressed = io.BytesIO()
    Image.fromarray(frame).save(compressed, "JPEG", quality=92, subsampling="4:2:2")
    return compressed.getvalue()
