"""What a DICOM ECG states beside its signal. Wording varies with maker and language, so codes come first."""

from collections.abc import Iterator
from contextlib import suppress

from pydicom.dataset import Dataset

from chordae.recordings.ecg.codes import Note, measurements_in
from chordae.recordings.ecg.stated import date_at_start, stated_facts

_DATES = ("AcquisitionDateTime", "StudyDate", "ContentDate")


def stated_in(dataset: Dataset) -> dict[str, str]:
    def text(keyword: str) -> str:
        return str(dataset.get(keyword) or "").strip()

    notes = dataset.get("WaveformAnnotationSequence", [])
    return stated_facts(
        patient_id=text("PatientID"),
        sex=text("PatientSex"),
        born=date_at_start(text("PatientBirthDate")),
        recorded=next(filter(None, (date_at_start(text(keyword)) for keyword in _DATES)), None),
        age=(text("PatientAge")[:-1], text("PatientAge")[-1:]),
        measurements=measurements_in(number for note in notes for number in _number_in(note)),
        statements=(statement for note in notes for statement in _statements(note)),
    )


def _number_in(note: Dataset) -> Iterator[Note]:
    with suppress(AttributeError, IndexError, TypeError, ValueError):  # any other annotation
        concept = note.ConceptNameCodeSequence[0]
        channels = list(note.get("ReferencedWaveformChannels") or ())[1::2]  # 0 stands for all
        yield Note(
            (str(concept.get("CodeValue")), str(concept.get("CodeMeaning"))),
            str(note.NumericValue),
            str(note.MeasurementUnitsCodeSequence[0].CodeValue),
            is_partial=(len(channels) == 1 and channels != [0]) or "TemporalRangeType" in note,
        )


def _statements(note: Dataset) -> list[str]:
    """Free text, a coded value, or a coded finding that is neither a number nor a point in time."""
    codes = note.get("ConceptCodeSequence", ())
    if not any(keyword in note for keyword in ("ConceptCodeSequence", "NumericValue", "TemporalRangeType")):
        codes = note.get("ConceptNameCodeSequence", ())
    return [note.get("UnformattedTextValue"), *(code.get("CodeMeaning") for code in codes)]
