"""GE MUSE XML exports."""

from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from chordae.recordings.ecg.leads import Channel, Ecg, assemble
from chordae.recordings.ecg.stated import date_in, stated_facts
from chordae.recordings.ecg.xml_ecg import from_base64, number, of_length, xml_ecg
from chordae.recordings.recording import UnreadableRecordingError
from chordae.recordings.xml_file import text_at

_MEASUREMENTS = {
    "ventricular_rate": "VentricularRate",
    "atrial_rate": "AtrialRate",
    "pr_interval": "PRInterval",
    "qrs_duration": "QRSDuration",
    "qt_corrected": "QTCorrected",
}


def read_muse(path: Path) -> Ecg:
    with xml_ecg(path, "RestingECG", "MUSE") as root:
        rhythms = [
            part for part in root.iterfind("Waveform") if text_at(part, "WaveformType").lower() == "rhythm"
        ]
        if len(rhythms) != 1:
            raise UnreadableRecordingError("not exactly one rhythm waveform")
        [rhythm] = rhythms
        rate = number(text_at(rhythm, "SampleBase")) * 10.0 ** int(text_at(rhythm, "SampleExponent") or 0)
        return assemble(map(_channel, rhythm.iterfind("LeadData")), rate, _stated(root))


def _channel(lead: Element) -> Channel:
    counts = np.frombuffer(from_base64(text_at(lead, "WaveFormData")), "<i2")
    scale = number(text_at(lead, "LeadAmplitudeUnitsPerBit"))
    values = of_length(counts, text_at(lead, "LeadSampleCountTotal")) * scale
    return Channel(text_at(lead, "LeadID"), values, text_at(lead, "LeadAmplitudeUnits"))


def _stated(root: Element) -> dict[str, str]:
    def patient(tag: str) -> str:
        return text_at(root, f"PatientDemographics/{tag}")

    layouts = ("%m-%d-%Y", "%Y-%m-%d")
    return stated_facts(
        patient_id=patient("PatientID"),
        sex=patient("Gender"),
        born=date_in(patient("DateofBirth"), *layouts),
        recorded=date_in(text_at(root, "TestDemographics/AcquisitionDate"), *layouts),
        age=(patient("PatientAge"), patient("AgeUnits") or "years"),
        measurements={
            name: text_at(root, f"RestingECGMeasurements/{tag}") for name, tag in _MEASUREMENTS.items()
        },
        statements=[_statements(root.findall("Diagnosis/DiagnosisStatement"))],
    )


def _statements(parts: list[Element]) -> str:
    """MUSE builds a line from several parts, and flags the last."""
    ends = [any(flag.text == "ENDSLINE" for flag in part.iterfind("StmtFlag")) for part in parts]
    usual = " " if any(ends) else "; "
    texts = (
        text_at(part, "StmtText") + ("; " if end else usual) for part, end in zip(parts, ends, strict=True)
    )
    return "".join(texts).strip("; ")
