"""What a DICOM ECG states beside its signal. Wording varies with maker and language, so codes come first."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date

from pydicom.dataset import Dataset

from chordae.recordings.ecg.age import age_in_years, date_in

# The codes of MDC, SCP-ECG and LOINC, which differ in form, and then the usual words. The best comes first:
# carts' QTc is Bazett's unless they say otherwise.
_CONCEPTS = {
    "ventricular_rate": (
        "2:16016",
        "5.10.2.5-1",
        "8867-4",
        "ventricular heart rate",
        "ventricular rate",
        "heart rate",
    ),
    "atrial_rate": ("2:16020", "atrial heart rate", "atrial rate"),
    "rr_interval": ("2:16168", "2:16000", "5.10.2.1-3", "8637-1", "rr interval"),
    "pp_interval": ("2:16140", "5.10.2.1-5", "pp interval"),
    "pr_interval": ("2:15872", "2:16144", "5.13.5-7", "8625-6", "pr interval"),
    "qrs_duration": ("2:16156", "5.13.5-9", "8633-0", "qrs duration"),
    "qt_corrected": ("2:15880", "76635-2", "2:15876", "5.10.2.5-5", "8636-3", "qtc interval"),
}
_CYCLES = {"ventricular_rate": "rr_interval", "atrial_rate": "pp_interval"}
_MILLISECONDS_IN = {"us": 0.001, "ms": 1, "msec": 1, "s": 1000, "sec": 1000}
_A_MINUTE_IN = {"/min": 1, "bpm": 1, "/s": 60, "hz": 60}
_DATES = ("AcquisitionDateTime", "StudyDate", "ContentDate")


def stated_in(dataset: Dataset) -> dict[str, str]:
    notes = dataset.get("WaveformAnnotationSequence", [])
    age = str(dataset.get("PatientAge") or "")
    recorded = next(filter(None, (_date(dataset, keyword) for keyword in _DATES)), None)
    stated = {name: f"{value:g}" for name, value in _measurements(notes).items()} | {
        "age": age_in_years(age[:-1], age[-1:], _date(dataset, "PatientBirthDate"), recorded),
        "sex": dataset.get("PatientSex") or "",
        "statements": "; ".join(text for note in notes for text in _statements(note) if text),
    }
    return {name: value for name, value in stated.items() if value}


def _date(dataset: Dataset, keyword: str) -> date | None:
    return date_in(str(dataset.get(keyword) or "").replace(".", "")[:8], "%Y%m%d")


def _measurements(notes: Sequence[Dataset]) -> dict[str, float]:
    """In beats a minute and milliseconds. That of the whole ECG comes before that of one lead or beat."""
    found: dict[str, float] = {}
    for *_, name, value in sorted(each for note in notes for each in _measured(note)):
        found.setdefault(name, value)
    for rate, cycle in _CYCLES.items():
        if (interval := found.pop(cycle, 0)) > 0 and not found.get(rate):
            found[rate] = round(60_000 / interval)
    return found


def _measured(note: Dataset) -> Iterator[tuple[bool, int, str, float]]:
    """Whether it is of a part alone, the rank of its code, its name and its value, if it is one of ours."""
    with suppress(AttributeError, KeyError, IndexError, TypeError, ValueError):  # any other annotation
        concept = note.ConceptNameCodeSequence[0]
        unit = note.MeasurementUnitsCodeSequence[0].CodeValue.lower()
        channels = list(note.get("ReferencedWaveformChannels") or ())[1::2]  # 0 stands for all
        is_partial = (len(channels) == 1 and channels != [0]) or "TemporalRangeType" in note
        for key in (concept.get("CodeValue"), str(concept.get("CodeMeaning")).lower()):
            for name, keys in _CONCEPTS.items():
                if key in keys and math.isfinite(value := float(note.NumericValue) * _scale(name, unit)):
                    yield is_partial, keys.index(key), name, value
                    return


def _scale(name: str, unit: str) -> float:
    """UCUM ignores what is counted, as in {H.B.}/min."""
    return _A_MINUTE_IN[unit[max(unit.find("/"), 0) :]] if name in _CYCLES else _MILLISECONDS_IN[unit]


def _statements(note: Dataset) -> list[str]:
    """Free text, a coded value, or a coded finding that is neither a number nor a point in time."""
    codes = note.get("ConceptCodeSequence", ())
    if not any(keyword in note for keyword in ("ConceptCodeSequence", "NumericValue", "TemporalRangeType")):
        codes = note.get("ConceptNameCodeSequence", ())
    return [note.get("UnformattedTextValue"), *(code.get("CodeMeaning") for code in codes)]
