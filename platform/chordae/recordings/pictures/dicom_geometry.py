"""What a DICOM image shows, and at what scale in space and time."""

import re

import numpy as np
from pydicom import Dataset
from pydicom.valuerep import DT

from chordae.recordings.dicom_file import positive_numbers
from chordae.recordings.recording import Box, NotAScan, aspect_of

_TWO_DIMENSIONAL, _CENTIMETRES = 1, 3  # the codes of PS3.3 C.8.5.5
_TRACE_FORMATS = {NotAScan.M_MODE: 2, NotAScan.SPECTRAL_DOPPLER: 3}
_CORNERS = ("MinY0", "MinX0", "MaxY1", "MaxX1")
# The bits of ImageType's fourth value, C.8.5.6.1.1.
_TWO_DIMENSIONAL_BIT, _SPATIAL_FRAMES_BIT = 0x0001, 0x0400
_TRACE_BITS = {NotAScan.M_MODE: 0x0002 | 0x0020, NotAScan.SPECTRAL_DOPPLER: 0x0004 | 0x0008}


def other_than_scan(dataset: Dataset, frames: int) -> NotAScan | None:
    """A duplex picture is what most of it is: above a trace there is often a small, frozen scan."""
    if frames > 1 and _is_volume(dataset):
        return NotAScan.VOLUME
    scans = _regions(dataset, _TWO_DIMENSIONAL)
    traces = {kind: found for kind, code in _TRACE_FORMATS.items() if (found := _regions(dataset, code))}
    if traces:
        largest = max(traces, key=lambda kind: _area(traces[kind]))
        return largest if not scans or _area(traces[largest]) > _area(scans) else None
    if scans or (modes := _modes(dataset)) & _TWO_DIMENSIONAL_BIT:
        return None
    return next((kind for kind, bits in _TRACE_BITS.items() if modes & bits), None)


def frame_order(dataset: Dataset, frames: int) -> list[int]:
    """The stored frames from the earliest on. An enhanced image may keep them in any order."""
    times = _frame_times(dataset)
    return np.argsort(times, kind="stable").tolist() if len(times) == frames else list(range(frames))


def frame_rate_of(dataset: Dataset) -> float | None:
    """From the time between frames. The recommended display rate is not the rate of acquisition."""
    if steps := positive_numbers(dataset, "FrameTime") or positive_numbers(
        dataset, "FrameTimeVector", skip=1
    ):
        return 1000 * len(steps) / sum(steps)
    times = _frame_times(dataset)
    return (len(times) - 1) / span if times and (span := max(times) - min(times)) > 0 else None


def stated_aspect_of(dataset: Dataset) -> float | None:
    sides = positive_numbers(dataset, "PixelAspectRatio")
    return aspect_of(sides[1], sides[0]) if len(sides) == 2 else None


def spacing_and_region_of(dataset: Dataset) -> tuple[tuple[float, float] | None, Box | None]:
    """The spacing, and the box round every two-dimensional region."""
    regions = _regions(dataset, _TWO_DIMENSIONAL)
    if not regions:
        return _pixel_spacing(dataset), None
    corners = _corners(regions)
    starts, ends = corners[:, :2], corners[:, 2:]
    # Beyond the image, it was resized or cut after calibration. Some makers give the pixel after the last.
    if not ((starts < ends) & (ends <= (dataset.Rows, dataset.Columns))).all():
        return None, None
    spacings = {_spacing_in(region) for region in regions}
    box = Box(*map(int, starts.min(axis=0)), *map(int, ends.max(axis=0) + 1))
    return spacings.pop() if len(spacings) == 1 else None, box


def _spacing_in(region: Dataset) -> tuple[float, float] | None:
    steps = positive_numbers(region, "PhysicalDeltaY") + positive_numbers(region, "PhysicalDeltaX")
    units = {region.get(f"PhysicalUnits{axis}Direction") for axis in "XY"}
    return (10 * steps[0], 10 * steps[1]) if len(steps) == 2 and units == {_CENTIMETRES} else None


def _pixel_spacing(dataset: Dataset) -> tuple[float, float] | None:
    places = _functional_groups(dataset, "PixelMeasuresSequence") or [dataset]
    stated, *others = {tuple(positive_numbers(place, "PixelSpacing")) for place in places}
    return (stated[0], stated[1]) if len(stated) == 2 and not others else None


def _is_volume(dataset: Dataset) -> bool:
    """Whether the frames lie in several planes, at one moment or at many."""
    for sequence, keyword in (
        ("PlanePositionVolumeSequence", "ImagePositionVolume"),
        ("PlanePositionSequence", "ImagePositionPatient"),
    ):
        if positions := [
            item.get(keyword) for item in _functional_groups(dataset, sequence) if item.get(keyword)
        ]:
            return not np.allclose(positions, positions[0], atol=1e-3)
    stacked = dataset.get("DimensionOrganizationType") == "3D" or "SliceLocationVector" in dataset
    return stacked or bool(_modes(dataset) & _SPATIAL_FRAMES_BIT)


def _frame_times(dataset: Dataset) -> list[float]:
    """In seconds, as an enhanced image states them."""
    positions = _functional_groups(dataset, "TemporalPositionSequence")
    if offsets := [item.get("TemporalPositionTimeOffset") for item in positions]:
        return [] if None in offsets else offsets
    stamps = [
        item.get("FrameReferenceDateTime") for item in _functional_groups(dataset, "FrameContentSequence")
    ]
    try:
        return [(DT(stamp) - DT(stamps[0])).total_seconds() for stamp in stamps]
    except (TypeError, ValueError):
        return []


def _functional_groups(dataset: Dataset, sequence: str) -> list[Dataset]:
    """The one item that all frames share, or each frame's own."""
    groups = (
        *dataset.get("SharedFunctionalGroupsSequence", ()),
        *dataset.get("PerFrameFunctionalGroupsSequence", ()),
    )
    return [item for group in groups for item in group.get(sequence, ())]


def _modes(dataset: Dataset) -> int:
    stated = "".join(list(dataset.get("ImageType") or ())[3:4])
    return int(stated, 16) if re.fullmatch("[0-9A-F]{4}", stated) else 0


def _regions(dataset: Dataset, spatial_format: int) -> list[Dataset]:
    regions = dataset.get("SequenceOfUltrasoundRegions", ())
    return [region for region in regions if region.get("RegionSpatialFormat") == spatial_format]


def _corners(regions: list[Dataset]) -> np.ndarray:
    return np.array([[each.get(f"RegionLocation{name}") for name in _CORNERS] for each in regions], float)


def _area(regions: list[Dataset]) -> float:
    """Of the box round them all, since a region of colour lies over its grey one."""
    corners = _corners(regions)
    return float((corners[:, 2:].max(axis=0) - corners[:, :2].min(axis=0)).prod())
