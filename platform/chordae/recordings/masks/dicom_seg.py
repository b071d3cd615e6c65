"""DICOM Segmentation objects, whose frames each cite the frame of the image that they were drawn on."""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import numpy as np
from pydicom import Dataset

from chordae.recordings.dicom_file import failures_as_damage, read_dicom
from chordae.recordings.masks.segments import MisfitMaskError, Picture, Segments, require_size
from chordae.recordings.pictures.dicom import require_whole_image
from chordae.recordings.pictures.dicom_geometry import frame_order
from chordae.recordings.pictures.dicom_pixels import check_pixels, decoded_frames
from chordae.recordings.reading import is_dicom
from chordae.recordings.recording import RecordingFacts, UnreadableRecordingError, check_limits, open_bounded

_Source = tuple[str, int | None]  # an image's UID, and its frame as stored, from 0


@failures_as_damage()
def read_dicom_seg(path: Path, picture: Picture | None) -> Segments:
    """A segment's value is its number. A fraction counts if it is over a half."""
    with open_bounded(path) as file:
        header = read_dicom(file, pixels=False)
        check_limits(count := int(header.get("NumberOfFrames", 1)), header.Rows, header.Columns)
        require_whole_image(seg := read_dicom(file), file)
    check_pixels(seg, count)
    if seg.SamplesPerPixel != 1 or len(seg.get("PerFrameFunctionalGroupsSequence", range(count))) != count:
        raise ValueError("not as it states")
    frames, stored = _stored_frames(seg, count, picture)
    require_size(seg.Rows, seg.Columns, picture)
    check_limits(frames, seg.Rows, seg.Columns)
    names = {int(each.SegmentNumber): str(each.get("SegmentLabel", "")) for each in seg.SegmentSequence}
    is_label_map = seg.SegmentationType == "LABELMAP"
    background = {0, seg.get("PixelPaddingValue", 0)} if is_label_map else {0}
    half = seg.MaximumFractionalValue / 2 if seg.SegmentationType == "FRACTIONAL" else 0

    @lru_cache(maxsize=1)
    @failures_as_damage()
    def pixels(at: int) -> np.ndarray:
        return _bits(seg, at) if _is_packed(seg) else next(decoded_frames(seg, [at], count))

    def values_in(at: int) -> list[int]:
        if is_label_map:
            return [value for value in np.unique(pixels(at)).tolist() if value not in background]
        return [int(_group(seg, at, "SegmentIdentificationSequence")[0].ReferencedSegmentNumber)]

    held: dict[int, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for frame, at in stored:
        for value in values_in(at):
            if value not in names:
                raise UnreadableRecordingError(f"a DICOM SEG that does not describe its segment {value}")
            held[frame][value].append(at)

    def region(frame: int, value: int) -> np.ndarray:
        planes = map(pixels, held[frame][value])
        return np.logical_or.reduce([each == value if is_label_map else each > half for each in planes])

    names = {value: name for value, name in sorted(names.items()) if value not in background}
    return Segments(RecordingFacts(frames, seg.Rows, seg.Columns, None), names, region, dict(held))


def _stored_frames(seg: Dataset, count: int, picture: Picture | None) -> tuple[int, list[tuple[int, int]]]:
    """How many frames the recording has, and pairs of one of them and one of the SEG's."""
    cited = [(source, at) for at in range(count) for source in _sources(seg, at)]
    if picture:
        image, order = _identity(picture)
    elif len(images := {image for (image, _), _ in cited}) == 1:
        image, order = images.pop(), list(range(max(frame or 0 for (_, frame), _ in cited) + 1))
    else:
        raise MisfitMaskError("the DICOM SEG is of several images")
    own = [(frame, at) for (other, frame), at in cited if other == image]
    if not own:
        raise MisfitMaskError("the DICOM SEG is of another image: it does not cite this one's SOPInstanceUID")
    if len(order) > 1 and any(frame is None for frame, _ in own):
        raise MisfitMaskError("the DICOM SEG does not say which of the recording's frames it outlines")
    shown = {frame: at for at, frame in enumerate(order)}
    if missing := [frame for frame, _ in own if frame and frame not in shown]:
        raise MisfitMaskError(f"the DICOM SEG cites frame {missing[0] + 1} of a recording with {len(order)}")
    return len(order), [(shown[frame or 0], at) for frame, at in own]


def _identity(picture: Picture) -> tuple[str, list[int]]:
    if not is_dicom(picture.path):
        raise MisfitMaskError(
            "a DICOM SEG outlines the DICOM image that it cites: give that as the recording"
        )
    with open_bounded(picture.path) as file:
        header = read_dicom(file, pixels=False)
    return header.get("SOPInstanceUID", ""), frame_order(header, picture.frames)


def _sources(seg: Dataset, at: int) -> Iterator[_Source]:
    """Where a frame cites nothing, the SEG as a whole may cite one image."""
    cited = [
        image
        for each in _group(seg, at, "DerivationImageSequence")
        for image in each.get("SourceImageSequence", ())
    ]
    if not cited:
        series = seg.get("ReferencedSeriesSequence", ())
        cited = [image for each in series for image in each.get("ReferencedInstanceSequence", ())]
        if len(cited) != 1 or len(_frames_cited(cited[0])) > 1:
            raise MisfitMaskError("the DICOM SEG does not cite the image of each of its frames")
    for image in cited:
        if image.get("SpatialLocationsPreserved") in ("NO", "REORIENTED_ONLY"):
            raise MisfitMaskError("the DICOM SEG was resampled or turned, so its pixels are not its image's")
        for frame in _frames_cited(image) or [None]:
            yield image.ReferencedSOPInstanceUID, frame


def _frames_cited(image: Dataset) -> list[int | None]:
    stated = image.get("ReferencedFrameNumber")
    numbers = [] if stated in (None, "") else np.array(stated, int, ndmin=1).tolist()
    check_limits(max(numbers, default=1), 1, 1)
    return [number - 1 for number in numbers]


def _group(seg: Dataset, at: int, keyword: str) -> list[Dataset]:
    """A frame's own, or else the one that all share."""
    own = seg.get("PerFrameFunctionalGroupsSequence", [])[at : at + 1]
    groups = (*own, *seg.get("SharedFunctionalGroupsSequence", ()))
    return next((list(each[keyword]) for each in groups if each.get(keyword)), [])


def _is_packed(seg: Dataset) -> bool:
    return seg.BitsAllocated == 1 and not seg.file_meta.TransferSyntaxUID.is_encapsulated


def _bits(seg: Dataset, at: int) -> np.ndarray:
    """A frame may begin in the middle of a byte, which pydicom 3.0 does not allow for."""
    size = seg.Rows * seg.Columns
    first, skipped = divmod(at * size, 8)
    packed = np.frombuffer(seg.PixelData, np.uint8)[first:]
    return np.unpackbits(packed, count=skipped + size, bitorder="little")[skipped:].reshape(seg.Rows, -1)
