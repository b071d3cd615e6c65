"""DICOM images and cines, through pydicom."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np
from pydicom import Dataset

from chordae.recordings.dicom_file import read_dicom
from chordae.recordings.dicom_pixels import check_pixels, rgb_frames
from chordae.recordings.recording import Box, RecordingFacts, UnreadableRecordingError, check_limits

_DAMAGED = "truncated or damaged DICOM file"
_TWO_DIMENSIONAL, _CENTIMETRES = 1, 3  # the codes of PS3.3 C.8.5.5
_EXTENT = ("NumberOfFrames", "Rows", "Columns")
_CORNERS = ("MinY0", "MinX0", "MaxY1", "MaxX1")


@dataclass(frozen=True)
class _Dicom:
    dataset: Dataset
    facts: RecordingFacts

    def frames(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        with failures_as_damage():
            yield from rgb_frames(self.dataset, indices, self.facts.frames)


@contextmanager
def open_dicom(file: BinaryIO) -> Iterator[_Dicom]:
    with failures_as_damage():
        header = read_dicom(file, pixels=False)
        frames, height, width = (int(header.get(keyword) or 1) for keyword in _EXTENT)
        check_limits(frames, height, width)
        dataset = read_dicom(file)
        if "PixelData" not in dataset:
            # pydicom drops compressed pixels that end early, and sometimes the header with them.
            cut_short = "Rows" in dataset or "SOPClassUID" not in dataset
            raise UnreadableRecordingError(_DAMAGED if cut_short else "DICOM file with no image")
        check_pixels(dataset, frames)
        rate = _frame_rate(dataset) if frames > 1 else None
        facts = RecordingFacts(frames, height, width, rate, *_calibration(dataset), _device(dataset))
    yield _Dicom(dataset, facts)


@contextmanager
def failures_as_damage() -> Iterator[None]:
    try:
        yield
    except (UnreadableRecordingError, MemoryError):
        raise
    except Exception as error:  # pydicom and its decoders fail with a dozen unrelated classes
        raise UnreadableRecordingError(_DAMAGED) from error


def _frame_rate(dataset: Dataset) -> float | None:
    """From the time between frames. The recommended display rate is not the rate of acquisition."""
    steps = _positive(dataset, "FrameTime") or _positive(dataset, "FrameTimeVector", skip=1)
    return 1000 * len(steps) / sum(steps) if steps else None


def _calibration(dataset: Dataset) -> tuple[tuple[float, float] | None, Box | None]:
    """The spacing, and the box round every two-dimensional region."""
    regions = [
        region
        for region in dataset.get("SequenceOfUltrasoundRegions", ())
        if region.get("RegionSpatialFormat") == _TWO_DIMENSIONAL
    ]
    if not regions:
        stated = _positive(dataset, "PixelSpacing")
        return (stated[0], stated[1]) if len(stated) == 2 else None, None
    corners = np.array([[each.get(f"RegionLocation{name}") for name in _CORNERS] for each in regions], float)
    starts, ends = corners[:, :2], corners[:, 2:]
    # Beyond the image, it was resized or cut after calibration. Some makers give the pixel after the last.
    if not ((starts < ends) & (ends <= (dataset.Rows, dataset.Columns))).all():
        return None, None
    spacings = {_spacing_in(region) for region in regions}
    box = Box(*map(int, starts.min(axis=0)), *map(int, ends.max(axis=0) + 1))
    return spacings.pop() if len(spacings) == 1 else None, box


def _spacing_in(region: Dataset) -> tuple[float, float] | None:
    steps = _positive(region, "PhysicalDeltaY") + _positive(region, "PhysicalDeltaX")
    units = {region.get(f"PhysicalUnits{axis}Direction") for axis in "XY"}
    return (10 * steps[0], 10 * steps[1]) if len(steps) == 2 and units == {_CENTIMETRES} else None


def _positive(dataset: Dataset, keyword: str, skip: int = 0) -> list[float]:
    """An element's numbers, or none if any of them is not a positive number."""
    try:
        numbers = np.array(dataset.get(keyword, []), dtype=float, ndmin=1)[skip:]
    except (TypeError, ValueError):
        return []
    return numbers.tolist() if (np.isfinite(numbers) & (numbers > 0)).all() else []


def _device(dataset: Dataset) -> str | None:
    parts = (dataset.get(keyword) for keyword in ("Manufacturer", "ManufacturerModelName"))
    return " ".join(str(part) for part in parts if part) or None
