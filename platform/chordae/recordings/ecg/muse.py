"""GE MUSE XML exports."""

import base64
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

import numpy as np
from defusedxml import DefusedXmlException, ElementTree

from chordae.recordings.ecg.age import age_in_years, date_in
from chordae.recordings.ecg.leads import Channel, Ecg, assemble
from chordae.recordings.recording import UnreadableRecordingError

MAX_XML_BYTES = 4 * 2**20  # a 15-lead export at 1000 Hz takes about an eighth of this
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
    born, recorded = (
        date_in(_text(root, place), "%m-%d-%Y", "%Y-%m-%d")
        for place in ("PatientDemographics/DateofBirth", "TestDemographics/AcquisitionDate")
    )
    unit = _text(root, "PatientDemographics/AgeUnits") or "years"
    stated["age"] = age_in_years(_text(root, "PatientDemographics/PatientAge"), unit, born, recorded)
    stated["statements"] = _statements(root.findall("Diagnosis/DiagnosisStatement"))
    return {name: value for name, value in stated.items() if value}


def _statements(parts: list[Element]) -> str:
    """MUSE builds a line from several parts, and flags the last."""
    ends = [any(flag.text == "ENDSLINE" for flag in part.iterfind("StmtFlag")) for part in parts]
    separators = ["; " if end or not any(ends) else " " for end in ends]
    texts = (_text(part, "StmtText") + after for part, after in zip(parts, separators, strict=True))
    return "".join(texts).strip("; ")


def _text(element: Element, place: str) -> str:
    return element.findtext(place, "").strip()
