"""The codes of leads and of measurements, which DICOM, HL7 aECG and SCP-ECG share."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from chordae.recordings.ecg.leads import LEADS
from chordae.recordings.ecg.stated import CYCLES, measured

LEAD_NUMBERS = dict(zip((1, 2, 61, 62, 63, 64, 3, 4, 5, 6, 7, 8), LEADS, strict=True))
_LEAD_CODE = re.compile(r"(?:2:|5\.6\.3-9-)(\d{1,3})")  # MDC and SCP-ECG number the leads alike

# The codes of MDC, SCP-ECG and LOINC, which differ in form, and then MDC's names and the usual words.
# The best comes first: carts' QTc is Bazett's unless they say otherwise.
_CONCEPTS = {
    "ventricular_rate": (
        *("2:16016", "5.10.2.5-1", "8867-4", "mdc_ecg_ventricular_rate", "mdc_ecg_heart_rate"),
        *("ventricular heart rate", "ventricular rate", "heart rate"),
    ),
    "atrial_rate": (
        *("2:16020", "mdc_ecg_atrial_rate", "mdc_ecg_heart_rate_atrial"),
        *("atrial heart rate", "atrial rate"),
    ),
    "rr_interval": ("2:16168", "2:16000", "5.10.2.1-3", "8637-1", "mdc_ecg_time_pd_rr", "rr interval"),
    "pp_interval": ("2:16140", "5.10.2.1-5", "mdc_ecg_time_pd_pp", "pp interval"),
    "pr_interval": (
        *("2:15872", "2:16144", "5.13.5-7", "8625-6"),
        *("mdc_ecg_time_pd_pr", "mdc_ecg_time_pd_pq", "pr interval"),
    ),
    "qrs_duration": ("2:16156", "5.13.5-9", "8633-0", "mdc_ecg_time_pd_qrs", "qrs duration"),
    "qt_corrected": (
        *("2:15880", "76635-2", "mdc_ecg_time_pd_qtc_bazett", "mdc_ecg_time_pd_qtcb"),
        *("2:15876", "5.10.2.5-5", "8636-3", "mdc_ecg_time_pd_qtc", "qtc interval"),
    ),
}
MILLISECONDS_IN = {"us": 0.001, "ms": 1, "msec": 1, "s": 1000, "sec": 1000}
_A_MINUTE_IN = {"/min": 1, "bpm": 1, "/s": 60, "hz": 60}


class Note(NamedTuple):
    """An annotation with a number."""

    concept: tuple[str, ...]  # its code, and then its words
    value: str
    unit: str  # UCUM
    is_partial: bool  # of one lead or beat


def lead_coded(code: str) -> str | None:
    number = _LEAD_CODE.fullmatch(code)
    return LEAD_NUMBERS.get(int(number[1])) if number else None


def measurements_in(notes: Iterable[Note]) -> dict[str, float]:
    """In beats a minute and milliseconds. That of the whole ECG comes before that of one lead or beat."""
    found: dict[str, float] = {}
    for *_, name, value in sorted(each for note in notes for each in _ranked(note)):
        found.setdefault(name, value)
    return found


def _ranked(note: Note) -> Iterator[tuple[bool, int, str, float]]:
    """Whether it is of a part alone, the rank of its code, its name and its value, if it is one of ours."""
    with suppress(KeyError, ValueError):  # an unknown unit, or no number
        for key in (word.lower().removesuffix("_gl") for word in note.concept):
            for name, keys in _CONCEPTS.items():
                if key in keys:
                    if (value := measured(float(note.value) * _scale(name, note.unit.lower()))) is not None:
                        yield note.is_partial, keys.index(key), name, value
                    return


def _scale(name: str, unit: str) -> float:
    """UCUM ignores what is counted, as in {H.B.}/min."""
    return _A_MINUTE_IN[unit[max(unit.find("/"), 0) :]] if name in CYCLES else MILLISECONDS_IN[unit]
