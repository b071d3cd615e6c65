"""A recording's masks as a binary DICOM SEG.

highdicom takes a cine only if its frames have places in space, which ultrasound's do not. So it makes the SEG
of one blank frame, and the real frames go in here, each tied to its source by number.
"""

from dataclasses import dataclass
from io import BytesIO
from itertools import chain, product

import numpy as np
from highdicom import AlgorithmIdentificationSequence
from highdicom.seg import Segmentation, SegmentDescription
from pydicom import Dataset, uid

from chordae.model.optional.findings import MaskFile, Segment
from chordae.operations.dicom.codes import concept, long_string
from chordae.operations.dicom.instances import (
    Algorithm,
    NewSeries,
    dataset_of,
    identifiers_of,
    join_study,
    new_uid,
)
from chordae.operations.dicom.sources import NotWritableError, frame_numbers
from chordae.recordings.reading import open_recording
from chordae.tasks.findings import Code

_MAX_BITS = 8 * (2**32 - 2)  # of a DICOM element
_LOSSY = ("LossyImageCompression", "LossyImageCompressionRatio", "LossyImageCompressionMethod")


@dataclass(frozen=True)
class WrittenSegmentation:
    """What a report needs to cite it. Its frames run through the first segment, and then the next."""

    identifiers: Dataset
    structures: list[str]
    frames: int  # of each segment


def segmentation_of(
    masks: MaskFile, source: Dataset, series: NewSeries
) -> tuple[Dataset, WrittenSegmentation]:
    """Empty frames are kept, so that they cannot be taken for frames that were never segmented."""
    numbers = frame_numbers(source)
    pixels = _packed_bits(masks, (len(numbers), source.Rows, source.Columns))
    instance = _of_blank_frame(masks, source, series)
    _describe_frames(instance, source, numbers)
    instance.PixelData = pixels
    names = [segment.name for segment in masks.segments]
    return instance, WrittenSegmentation(identifiers_of(instance), names, len(numbers))


def _packed_bits(masks: MaskFile, shape: tuple[int, int, int]) -> bytes:
    """A bit a pixel, with no padding between frames. Only one frame is ever held unpacked."""
    if len(masks.segments) * np.prod(shape) > _MAX_BITS:
        raise NotWritableError("its masks would take over 4 GiB, which is DICOM's limit")
    with open_recording(masks.file) as file:
        if (file.facts.frames, file.facts.height, file.facts.width) != shape:
            raise NotWritableError("its pictures differ in size or number from those its header states")
        by_frame = [
            [np.packbits(values == segment.value) for segment in masks.segments]
            for values in file.stored_values(range(shape[0]))
        ]
    stream, left_over = BytesIO(), np.empty(0, np.uint8)
    for plane in chain(*zip(*by_frame, strict=True)):
        bits = np.concatenate([left_over, np.unpackbits(plane, count=shape[1] * shape[2])])
        whole, left_over = np.split(bits, [len(bits) // 8 * 8])
        stream.write(np.packbits(whole, bitorder="little").data)
    stream.write(np.packbits(left_over, bitorder="little").data)
    return stream.getvalue()


def _of_blank_frame(masks: MaskFile, source: Dataset, series: NewSeries) -> Segmentation:
    still = identifiers_of(source)
    still.Rows, still.Columns, still.SOPClassUID = source.Rows, source.Columns, uid.UltrasoundImageStorage
    instance = Segmentation(
        [still],
        np.zeros((source.Rows, source.Columns), np.uint8),
        "BINARY",
        [_description(number, each, series.algorithm) for number, each in enumerate(masks.segments, 1)],
        omit_empty_frames=False,
        content_label="RESEARCH",
        content_description=series.algorithm.description,
        **series.next_instance(source, "SEG"),
    )
    for cited in (
        *instance.SourceImageSequence,
        *instance.ReferencedSeriesSequence[0].ReferencedInstanceSequence,
    ):
        cited.ReferencedSOPClassUID = source.SOPClassUID
    instance.PatientOrientation = source.get("PatientOrientation")
    if source.get("LossyImageCompression") == "01":
        for keyword in filter(source.get, _LOSSY):
            instance.add(source[keyword])  # as it is, since a ratio such as 10:1 cannot be set
    join_study(instance, source)
    return instance


def _description(number: int, segment: Segment, algorithm: Algorithm) -> SegmentDescription:
    identification = AlgorithmIdentificationSequence(
        long_string(algorithm.name),
        concept(Code("DCM", "ArtificialIntelligence")),
        algorithm.version,
        parameters=algorithm.parameters,
    )
    return SegmentDescription(
        number,
        segment.name,
        concept(Code("SCT", "AnatomicalStructure" if segment.anatomy else "Tissue")),
        concept(segment.anatomy or segment.name),
        "AUTOMATIC",
        identification,
        tracking_uid=new_uid(),
        tracking_id=segment.name,
    )


def _describe_frames(instance: Segmentation, source: Dataset, numbers: list[int | None]) -> None:
    """Frames are indexed by their segment, and then by their place in time."""
    (blank,) = instance.PerFrameFunctionalGroupsSequence[0].DerivationImageSequence
    cited = {element.keyword: element.value for element in blank.SourceImageSequence[0]}
    cited["ReferencedSOPClassUID"] = source.SOPClassUID
    derivations = [
        dataset_of(
            DerivationCodeSequence=blank.DerivationCodeSequence,
            SourceImageSequence=[
                dataset_of(**cited, **({"ReferencedFrameNumber": number} if number else {}))
            ],
        )
        for number in numbers
    ]
    instance.SharedFunctionalGroupsSequence = [Dataset()]
    instance.PerFrameFunctionalGroupsSequence = [
        dataset_of(
            DerivationImageSequence=[derivation],
            FrameContentSequence=[
                dataset_of(DimensionIndexValues=[segment, time], TemporalPositionIndex=time)
            ],
            SegmentIdentificationSequence=[dataset_of(ReferencedSegmentNumber=segment)],
        )
        for segment, (time, derivation) in product(instance.segment_numbers, enumerate(derivations, 1))
    ]
    instance.NumberOfFrames = len(instance.PerFrameFunctionalGroupsSequence)
    (by_segment,) = instance.DimensionIndexSequence
    by_time = dataset_of(
        DimensionIndexPointer="TemporalPositionIndex",
        FunctionalGroupPointer="FrameContentSequence",
        DimensionOrganizationUID=by_segment.DimensionOrganizationUID,
        DimensionDescriptionLabel="Temporal Position Index",
    )
    instance.add_new("DimensionIndexSequence", "SQ", [by_segment, by_time])
