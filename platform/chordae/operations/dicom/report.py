"""An examination's findings as a structured report, on the template TID 1500."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from uuid import UUID

import pandas as pd
from highdicom import sr
from pydicom import Dataset

from chordae.operations.dicom.codes import concept
from chordae.operations.dicom.instances import (
    MANUFACTURER,
    Algorithm,
    NewSeries,
    identifiers_of,
    in_class_of,
    join_study,
    new_uid,
)
from chordae.operations.dicom.segmentation import WrittenSegmentation
from chordae.operations.dicom.sources import frame_numbers
from chordae.tasks.findings import Category, Code, Finding, Quantity

_CONTAINS = sr.RelationshipTypeValues.CONTAINS
_PLAIN_QUOTES = str.maketrans("‘’“”", "''\"\"")  # so that they alone do not call for another character set


class _Report(sr.ComprehensiveSR):
    def copy_patient_and_study_information(self, dataset: Dataset) -> None:
        """The constructor calls this with the first of the evidence."""
        super().copy_patient_and_study_information(in_class_of(self, dataset))


def report_of(
    findings: Sequence[Finding],
    comments: Sequence[str],
    sources: Mapping[str, Dataset],
    segmentations: Mapping[str, WrittenSegmentation],
    series: NewSeries,
) -> Dataset:
    """Sources and segmentations go by the recording's path. The comments come first, to be read first."""
    algorithm, first = series.algorithm, max(sources.values(), key=lambda each: bool(each.get("PatientID")))
    remarks, *groups = (
        _group(finding, _citations(finding, sources, segmentations), algorithm)
        for finding in (Finding("Research output", ()), *findings)
    )
    remarks[0].ContentSequence.extend(
        sr.TextContentItem(concept(Code("DCM", "Comment")), comment.translate(_PLAIN_QUOTES), _CONTAINS)
        for comment in comments
    )
    content = sr.MeasurementReport(_observer(algorithm), concept(_procedure(first)), [remarks])
    evidence = [*map(identifiers_of, sources.values()), *(seg.identifiers for seg in segmentations.values())]
    instance = _Report(evidence, content[0], is_complete=True, **series.next_instance(first, "SR"))
    # Only now, since the constructor's copies and searches of the content would double the time.
    instance.ContentSequence[-1].ContentSequence.extend(group[0] for group in groups)
    join_study(instance, first)
    return instance


def _observer(algorithm: Algorithm) -> sr.ObservationContext:
    """One model is always the same device."""
    device = sr.DeviceObserverIdentifyingAttributes(
        f"2.25.{UUID(algorithm.sha256[:32], version=4).int}",
        name=f"{algorithm.name}/{algorithm.version}",
        manufacturer_name=MANUFACTURER,
        model_name=algorithm.pipeline,
    )
    return sr.ObservationContext(
        observer_device_context=sr.ObserverContext(concept(Code("DCM", "Device")), device)
    )


def _procedure(source: Dataset) -> Code:
    if "Rows" not in source:
        return Code("DCM", "Electrocardiography")
    return Code("SCT", "DiagnosticUltrasonography" if source.get("Modality") == "US" else "ImagingProcedure")


def _group(
    finding: Finding, cited: Iterable[sr.ContentItem], algorithm: Algorithm
) -> sr.MeasurementsAndQualitativeEvaluations:
    parameters = [f"{name}={value}" for name, value in algorithm.parameters.items()]
    quantities = [each for each in finding.values if isinstance(each, Quantity) and pd.notna(each.value)]
    group = sr.MeasurementsAndQualitativeEvaluations(
        sr.TrackingIdentifier(new_uid(), finding.name),
        algorithm_id=sr.AlgorithmIdentification(algorithm.name, algorithm.version, parameters),
        finding_sites=[sr.FindingSite(concept(finding.site))] if finding.site else None,
        measurements=list(map(_measurement, quantities)),
        qualitative_evaluations=[
            sr.QualitativeEvaluation(concept(each.name), concept(each.value))
            for each in finding.values
            if isinstance(each, Category)
        ],
    )
    group[0].ContentSequence.extend(cited)
    return group


def _measurement(quantity: Quantity) -> sr.Measurement:
    unit = sr.CodedConcept(quantity.unit.ucum, "UCUM", quantity.unit.meaning)
    method = concept(quantity.method) if quantity.method else None
    return sr.Measurement(concept(quantity.name), float(quantity.value), unit, method=method)


def _citations(
    finding: Finding, sources: Mapping[str, Dataset], segmentations: Mapping[str, WrittenSegmentation]
) -> Iterator[sr.ContentItem]:
    """A SEG is cited by frame or by segment. TID 1410 would give both, which dciodvfy takes for an error."""
    if (region := finding.region) is None:
        yield from (item for source in sources.values() for item in _citation(source))
        return
    source, frame = sources[region.path], region.frame
    yield from _citation(source, None if frame is None else frame_numbers(source)[frame])
    if (written := segmentations.get(region.path)) and region.structure in written.structures:
        at, seg = written.structures.index(region.structure), written.identifiers
        yield sr.ImageContentItem(
            concept(Code("DCM", "ReferencedSegment" if frame is None else "ReferencedSegmentationFrame")),
            seg.SOPClassUID,
            seg.SOPInstanceUID,
            referenced_frame_numbers=None if frame is None else at * written.frames + frame + 1,
            referenced_segment_numbers=at + 1 if frame is None else None,
            relationship_type=_CONTAINS,
        )


def _citation(source: Dataset, frame: int | None = None) -> Iterator[sr.ContentItem]:
    """An ECG is cited as COMPOSITE, since highdicom can read no report that holds a WAVEFORM item."""
    if source.SOPClassUID.is_private or not source.SOPInstanceUID.is_valid:
        return  # DCMTK would refuse the whole report. Its evidence still lists the source
    cited = concept(Code("DCM", "SourceOfMeasurement")), source.SOPClassUID, source.SOPInstanceUID
    if "Rows" in source:
        yield sr.ImageContentItem(*cited, frame, relationship_type=_CONTAINS)
    else:
        yield sr.CompositeContentItem(*cited, _CONTAINS)
