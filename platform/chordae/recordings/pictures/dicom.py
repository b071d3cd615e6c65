"""DICOM images and cines, through pydicom."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np
from pydicom import Dataset, uid

from chordae.recordings.dicom_file import DAMAGED, failures_as_damage, read_dicom
from chordae.recordings.not_read import not_read
from chordae.recordings.pictures import dicom_geometry as geometry
from chordae.recordings.pictures.dicom_pixels import check_pixels, rgb_frames, stored_frames
from chordae.recordings.pictures.dicom_video import read_dicom_video
from chordae.recordings.recording import (
    Recording,
    RecordingFacts,
    UnreadableRecordingError,
    bytes_at,
    check_limits,
)

_UNDEFINED_LENGTH = 0xFFFFFFFF
_EXTENT = ("NumberOfFrames", "Rows", "Columns")
_VIDEO_SYNTAXES = set(uid.MPEGTransferSyntaxes) - {
    uid.MPEG4HP423D,
    uid.MPEG4HP42STEREO,
}  # a view for each eye


@dataclass(frozen=True)
class _Dicom:
    dataset: Dataset
    facts: RecordingFacts
    order: list[int]  # where each frame is stored

    def frames(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        return self._decoded(rgb_frames, indices)

    def stored_values(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        return self._decoded(stored_frames, indices)

    def _decoded(
        self, decode: Callable[..., Iterator[np.ndarray]], indices: Sequence[int]
    ) -> Iterator[np.ndarray]:
        with failures_as_damage():
            frames = decode(self.dataset, [self.order[at] for at in indices], self.facts.frames)
        for _ in indices:
            with failures_as_damage():
                frame = next(frames)
            yield frame


@contextmanager
def open_dicom(file: BinaryIO) -> Iterator[Recording]:
    with failures_as_damage():
        header = read_dicom(file, pixels=False)
        frames, height, width = (int(header.get(keyword) or 1) for keyword in _EXTENT)
        if cause := geometry.other_than_scan(header, frames):
            raise UnreadableRecordingError(cause)
        check_limits(frames, height, width)
        dataset = read_dicom(file)
        require_whole_image(dataset, file)
        if not (is_video := dataset.file_meta.TransferSyntaxUID in _VIDEO_SYNTAXES):
            check_pixels(dataset, frames)
        rate = geometry.frame_rate_of(dataset) if frames > 1 else None
        facts = RecordingFacts(
            frames,
            height,
            width,
            rate,
            *geometry.spacing_and_region_of(dataset),
            _device(dataset),
            stated_aspect=geometry.stated_aspect_of(dataset),
        )
        recording: Recording = (
            read_dicom_video(dataset, facts)
            if is_video
            else _Dicom(dataset, facts, geometry.frame_order(dataset, frames))
        )
    yield recording


def require_whole_image(dataset: Dataset, file: BinaryIO) -> None:
    """pydicom takes the file's end for the data set's. It drops compressed pixels that end early."""
    if "PixelData" not in dataset:
        is_image = "Rows" in dataset or "Image Storage" in dataset.file_meta.MediaStorageSOPClassUID.name
        cut_short = is_image or "SOPInstanceUID" not in dataset
        cause = DAMAGED if cut_short else "DICOM file with no image"
        raise UnreadableRecordingError(f"{not_read(bytes_at(file, 0, 1024)) or cause}")
    stored: Any = dataset.get_item("PixelData")
    if (
        len(stored.value) < stored.length != _UNDEFINED_LENGTH
        or not dataset.file_meta.TransferSyntaxUID.is_valid
    ):
        raise UnreadableRecordingError(DAMAGED)


def _device(dataset: Dataset) -> str | None:
    parts = (dataset.get(keyword) for keyword in ("Manufacturer", "ManufacturerModelName"))
    return " ".join(str(part) for part in parts if part) or None
