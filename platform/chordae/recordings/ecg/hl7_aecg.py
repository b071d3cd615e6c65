"""HL7 annotated ECGs (aECG)."""

import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from chordae.recordings.ecg.codes import MILLISECONDS_IN, Note, lead_coded, measurements_in
from chordae.recordings.ecg.leads import MEASURED_LEADS, Ecg, assemble, lead_named, millivolts_in
from chordae.recordings.ecg.spans import Span, on_one_clock
from chordae.recordings.ecg.stated import date_at_start, stated_facts
from chordae.recordings.ecg.xml_ecg import from_digits, number, xml_ecg
from chordae.recordings.recording import UnreadableRecordingError
from chordae.recordings.xml_file import text_at

_SETS, _SEQUENCES = "component/sequenceSet", "component/sequence"
_ANNOTATIONS = "subjectOf/annotationSet/component/annotation"
_REPORTED_AGE = "21612-7"  # LOINC
_TIME = re.compile(r"(\d{14})(\.\d+)?(?:[-+]\d{4})?")  # one file's times are all in one zone


def read_aecg(path: Path) -> Ecg:
    with xml_ecg(path, "AnnotatedECG", "HL7 aECG") as root:
        series = _rhythm(root)
        sets = [each for one in series for each in one.iterfind(_SETS) if _leads(each)]
        clocks = [_clock(each) for each in sets]
        if len({rate for rate, _ in clocks}) > 1:
            raise UnreadableRecordingError("leads with different sampling rates")
        rate = clocks[0][0]
        starts = [round(_seconds(head) * rate) for _, head in clocks] if len(sets) > 1 else [0]
        spans = (span for each, start in zip(sets, starts, strict=True) for span in _spans(each, start))
        return assemble(on_one_clock(spans), rate, _stated(root, series))


def _rhythm(root: Element) -> list[Element]:
    """The one series that holds every lead, or else all that hold any."""
    leads_of = {
        series: {lead for each in series.iterfind(_SETS) for lead, _ in _leads(each)}
        for series in root.iterfind("component/series")
        if _code(series) != "REPRESENTATIVE_BEAT"
    }
    whole = [series for series, leads in leads_of.items() if leads.issuperset(MEASURED_LEADS)]
    if len(whole) > 1:
        raise UnreadableRecordingError("several 12-lead ECGs in one file")
    if not any(leads_of.values()):
        raise UnreadableRecordingError("no rhythm series of standard leads")
    return whole or list(leads_of)


def _code(element: Element) -> str:
    return text_at(element, "code@code")


def _leads(sequence_set: Element) -> list[tuple[str, Element]]:
    coded = ((_code(sequence), sequence) for sequence in sequence_set.iterfind(_SEQUENCES))
    return [(lead, sequence) for code, sequence in coded if (lead := lead_named(code) or lead_coded(code))]


def _clock(sequence_set: Element) -> tuple[float, Element]:
    """The rate in Hz, and the sequence of times."""
    for sequence in sequence_set.iterfind(_SEQUENCES):
        if _code(sequence).startswith("TIME_") and sequence.find("value/increment") is not None:
            return round(1 / _duration(sequence, "value/increment"), 6), sequence
    raise UnreadableRecordingError("samples with no interval of time")


def _seconds(times: Element) -> float:
    """When the first sample was taken. A relative time counts from the start of its series."""
    if _code(times) == "TIME_ABSOLUTE":
        return _timestamp(text_at(times, "value/head@value"))
    start = text_at(times, "../../../../effectiveTime/low@value")
    return (_timestamp(start) if _TIME.fullmatch(start) else 0) + _duration(times, "value/head")


def _timestamp(text: str) -> float:
    if not (time := _TIME.fullmatch(text)):
        raise UnreadableRecordingError("several sets of leads, without the time at which each starts")
    return (datetime.strptime(time[1], "%Y%m%d%H%M%S") - datetime(2000, 1, 1)).total_seconds() + float(
        time[2] or 0
    )


def _duration(element: Element, place: str) -> float:
    """In seconds."""
    if not (scale := MILLISECONDS_IN.get(text_at(element, f"{place}@unit").lower())):
        raise UnreadableRecordingError("times in no known unit")
    return number(text_at(element, f"{place}@value")) * scale / 1000


def _spans(sequence_set: Element, start: int) -> list[Span]:
    spans = [Span(lead, start, _millivolts(sequence)) for lead, sequence in _leads(sequence_set)]
    if len({len(span.millivolts) for span in spans}) > 1:
        raise UnreadableRecordingError("leads of different lengths")
    return spans


def _millivolts(sequence: Element) -> np.ndarray:
    def voltage(place: str) -> float:
        if (factor := millivolts_in(text_at(sequence, f"{place}@unit"))) is None:
            raise UnreadableRecordingError("amplitudes in no known unit of voltage")
        return number(text_at(sequence, f"{place}@value")) * factor

    origin = voltage("value/origin") if number(text_at(sequence, "value/origin@value") or "0") else 0
    return origin + voltage("value/scale") * from_digits(text_at(sequence, "value/digits"))


def _stated(root: Element, series: list[Element]) -> dict[str, str]:
    annotations = [each for one in (root, *series) for each in _annotations(one)]
    ages = [
        (text_at(each, "value@value"), text_at(each, "value@unit"))
        for tag in ("relatedObservation", "controlVariable")
        for each in root.iter(tag)
        if _code(each) == _REPORTED_AGE
    ]
    times = (f"effectiveTime{part}@value" for part in ("/low", "/center", "", "/high"))
    return stated_facts(
        patient_id=text_at(root, ".//trialSubject/id@extension"),
        sex=text_at(root, ".//subjectDemographicPerson/administrativeGenderCode@code"),
        born=date_at_start(text_at(root, ".//subjectDemographicPerson/birthTime@value")),
        recorded=date_at_start(text_at(root, *times) or text_at(series[0], "effectiveTime/low@value")),
        age=ages[0] if ages else ("", ""),
        measurements=measurements_in(
            Note((_code(each),), text_at(each, "value@value"), text_at(each, "value@unit"), is_partial=False)
            for each in annotations
        ),
        statements=dict.fromkeys(
            text_at(each, "value", "value@displayName")
            for each in annotations
            if "INTERPRETATION" in _code(each)
        ),
    )


def _annotations(series: Element) -> Iterator[Element]:
    """Those of the whole ECG or of its representative beat, and none of a single lead or beat."""
    for path, is_rhythm in ((_ANNOTATIONS, True), (f"derivation/derivedSeries/{_ANNOTATIONS}", False)):
        for top in series.iterfind(path):
            if not (_is_of_one_lead(top) or (is_rhythm and _code(top) == "MDC_ECG_BEAT")):
                yield top
                yield from (
                    each for each in top.iterfind("component/annotation") if not _is_of_one_lead(each)
                )


def _is_of_one_lead(annotation: Element) -> bool:
    bounds = annotation.iterfind("support/supportingROI/component/boundary")
    return sum("LEAD" in _code(bound) for bound in bounds) == 1
