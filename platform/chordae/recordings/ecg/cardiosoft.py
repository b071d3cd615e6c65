"""GE CardioSoft XML exports, as the UK Biobank's resting ECGs are."""

from datetime import date
from pathlib import Path
from xml.etree.ElementTree import Element

from chordae.recordings.ecg.leads import Channel, Ecg, assemble
from chordae.recordings.ecg.stated import date_in, stated_facts
from chordae.recordings.ecg.xml_ecg import from_digits, number, of_length, xml_ecg
from chordae.recordings.recording import UnreadableRecordingError
from chordae.recordings.xml_file import text_at

_MEASUREMENTS = {
    "ventricular_rate": "VentricularRate",
    "atrial_rate": "AtrialRate",
    "rr_interval": "RRInterval",
    "pp_interval": "PPInterval",
    "pr_interval": "PQInterval",
    "qrs_duration": "QRSDuration",
    "qt_corrected": "QTCInterval",
}


def read_cardiosoft(path: Path) -> Ecg:
    with xml_ecg(path, "CardiologyXML", "CardioSoft") as root:
        strip = root.find("StripData")
        if strip is None or strip.find("WaveformData") is None:
            raise UnreadableRecordingError("a CardioSoft export with no resting strip (StripData)")
        scale, count = number(text_at(strip, "Resolution")), text_at(strip, "ChannelSampleCountTotal")
        unit = text_at(strip, "Resolution@units").lower().removesuffix("perlsb")
        channels = (
            Channel(lead.get("lead", ""), of_length(from_digits(lead.text or ""), count) * scale, unit)
            for lead in strip.iterfind("WaveformData")
        )
        return assemble(channels, number(text_at(strip, "SampleRate")), _stated(root))


def _stated(root: Element) -> dict[str, str]:
    lines = (text_at(line, ".") for line in root.iterfind("Interpretation/*/*"))  # diagnosis, then conclusion
    return stated_facts(
        patient_id=text_at(root, "PatientInfo/PID"),
        sex=text_at(root, "PatientInfo/Gender"),
        born=_date(root, "PatientInfo/BirthDateTime"),
        recorded=_date(root, "ObservationDateTime"),
        age=(text_at(root, "PatientInfo/Age"), text_at(root, "PatientInfo/Age@units") or "years"),
        measurements={
            name: text_at(root, f"RestingECGMeasurements/{tag}") for name, tag in _MEASUREMENTS.items()
        },
        statements=(line for line in lines if line != "---"),
    )


def _date(root: Element, place: str) -> date | None:
    return date_in(
        "-".join(text_at(root, f"{place}/{part}") for part in ("Year", "Month", "Day")), "%Y-%m-%d"
    )
