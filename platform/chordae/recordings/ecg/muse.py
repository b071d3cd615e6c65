"""GE MUSE XML exports."""

import base64
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

import numpy as np
from defusedxml import DefusedXmlException, ElementTree

from chordae.recordings.ecg.leads import Channel, Ecg, assemble
from chordae.recordings.recording import UnreadableRecordingError

MAX_XML_BYTES = 4 * 2**20  # a 15-lead export at 1000 Hz takes about an eighth of this
_YEARS_IN = {"years": 1, "months": 1 / 12, "weeks": 7 / 365.25, "days": 1 / 365.25, "hours": 1 / 8766}
_STATED = {
    "sex": "PatientDemographics/Gender",
    "ventricular_rate": "RestingECGMeasurements/VentricularRate",
    "atrial_rate": "RestingECGMeasurements/AtrialRate",
    "pr_interval": "RestingECGMeasurements/PRInterval",
    "qrs_duration": "RestingECGMeasurements/QRSDuration",
    "qt_corrected": "RestingECGMeasurements/QTCorrected",
}


def read_muse(path: Path) -> Ecg:
    root = _parse(path)
    rhythm = [part for part in root.iterfind("Waveform") if _text(part, "WaveformType").lower() == "rhythm"]
    if len(rhythm) != 1:
        raise UnreadableRecordingError("not exactly one rhythm waveform")
    try:
        rate = float(_text(rhythm[0], "SampleBase")) * 10.0 ** int(_text(rhythm[0], "SampleExponent") or 0)
        channels = [_channel(lead) for lead in rhythm[0].iterfind("LeadData")]
    except (ValueError, OverflowError):
        raise UnreadableRecordingError("malformed MUSE waveform") from None
    return assemble(channels, rate, _stated(root))


def _parse(path: Path) -> Element:
    if path.stat().st_size > MAX_XML_BYTES:
        raise UnreadableRecordingError(f"XML of more than {MAX_XML_BYTES // 2**20} MiB, too large for an ECG")
    try:
        # Real exports name a DTD. It is accepted, and never fetched.
        root = ElementTree.fromstring(path.read_bytes(), forbid_dtd=False, forbid_entities=True)
    except DefusedXmlException:
        raise UnreadableRecordingError("XML that declares entities") from None
    except (ParseError, LookupError, ValueError):
        raise UnreadableRecordingError("malformed XML") from None
    if root.tag != "RestingECG":
        raise UnreadableRecordingError("XML that is not a MUSE resting ECG")
    return root


def _channel(lead: Element) -> Channel:
    encoded = "".join(_text(lead, "WaveFormData").split())
    counts = np.frombuffer(base64.b64decode(encoded, validate=True), "<i2")
    if len(counts) != int(_text(lead, "LeadSampleCountTotal") or len(counts)):
        raise UnreadableRecordingError("a lead with another number of samples than it states")
    scale = float(_text(lead, "LeadAmplitudeUnitsPerBit").replace(",", "."))
    return Channel(_text(lead, "LeadID"), counts * scale, _text(lead, "LeadAmplitudeUnits"))


def _stated(root: Element) -> dict[str, str]:
    stated = {name: _text(root, place) for name, place in _STATED.items()}
    age = _text(root, "PatientDemographics/PatientAge")
    unit = _text(root, "PatientDemographics/AgeUnits").lower() or "years"
    if age.isdecimal() and unit in _YEARS_IN:
        stated["age"] = f"{int(age) * _YEARS_IN[unit]:g}"
    statements = root.iterfind("Diagnosis/DiagnosisStatement/StmtText")
    stated["statements"] = " ".join((statement.text or "").strip() for statement in statements)
    return {name: value for name, value in stated.items() if value}


def _text(element: Element, place: str) -> str:
    return element.findtext(place, "").strip()
