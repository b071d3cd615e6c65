"""Philips Sierra ECG XML, of versions 1.03 and 1.04."""

from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from chordae.recordings.ecg.leads import LEADS, Channel, Ecg, assemble, check_length
from chordae.recordings.ecg.philips_xli import decompress
from chordae.recordings.ecg.stated import date_at_start, stated_facts
from chordae.recordings.ecg.xml_ecg import from_base64, from_digits, number, of_length, xml_ecg
from chordae.recordings.recording import UnreadableRecordingError
from chordae.recordings.xml_file import text_at

_WAVES, _SIGNAL = "waveforms/parsedwaveforms", "dataacquisition/signalcharacteristics"
_PATIENT = "patient/generalpatientdata"
_ANALYSES = ("internalmeasurements/crossleadmeasurements", "measurements/globalmeasurements")  # 1.04, 1.03
# A measurement's name in the report of 1.04, and in the cart's analysis. 1.03 reports under either.
_MEASUREMENTS = {
    "ventricular_rate": ("heartrate", "meanventrate"),
    "atrial_rate": ("atrialrate", "atrialrate"),
    "pr_interval": ("print", "meanprint"),
    "qrs_duration": ("qrsdur", "meanqrsdur"),
    "qt_corrected": ("qtcb", "meanqtc"),
}


def read_philips(path: Path) -> Ecg:
    with xml_ecg(path, "restingecgdata", "Philips") as root:
        if not text_at(root, _WAVES):
            raise UnreadableRecordingError("a Philips export with no waveform")
        names = _lead_names(root)
        rate = number(text_at(root, f"{_WAVES}@samplespersecond", f"{_SIGNAL}/samplingrate"))
        samples = round(number(text_at(root, f"{_WAVES}@durationperchannel")) * rate / 1000)
        check_length(samples, len(names))
        if samples * len(names) <= 0:
            raise UnreadableRecordingError("no samples")
        scale = number(
            text_at(root, f"{_WAVES}@resolution", f"{_SIGNAL}/resolution", f"{_SIGNAL}/signalresolution")
        )
        counts = _counts(root, names, samples)
        channels = (Channel(name, row * scale, "uV") for name, row in zip(names, counts, strict=True))
        return assemble(channels, rate, _stated(root))


def _lead_names(root: Element) -> list[str]:
    """1.03 names no lead, and keeps the standard ones first. Channels that are not in use come last."""
    if labels := text_at(root, f"{_WAVES}@leadlabels").split():
        return labels[: int(text_at(root, f"{_WAVES}@numberofleads") or len(labels))]
    if text_at(root, f"{_SIGNAL}/acquisitiontype") not in ("STD-12", "10-WIRE"):
        raise UnreadableRecordingError("leads that have no names, and are not the standard twelve")
    return list(LEADS[: int(text_at(root, f"{_SIGNAL}/numberchannelsvalid") or len(LEADS))])


def _counts(root: Element, names: list[str], samples: int) -> np.ndarray:
    """(leads, samples), with 0 for no voltage."""
    text, encoding = text_at(root, _WAVES), text_at(root, f"{_WAVES}@dataencoding").lower()
    method = text_at(root, f"{_WAVES}@compression", f"{_WAVES}@compressmethod").lower()
    if method in ("uncompressed", "none") or text_at(root, f"{_WAVES}@compressflag").lower() == "false":
        method = ""
    if (encoding, method) == ("base64", "xli"):
        counts = decompress(from_base64(text), len(names), samples)
    elif encoding in ("base64", "plain") and not method:
        is_signed = text_at(root, f"{_WAVES}@signalsigned", f"{_SIGNAL}/signalsigned").lower() != "false"
        kind = "<i2" if is_signed else "<u2"
        stored = from_digits(text) if encoding == "plain" else np.frombuffer(from_base64(text), kind)
        channels = max(len(names), int(text_at(root, f"{_SIGNAL}/numberchannelsallocated") or 0))
        channels = channels if len(stored) == channels * samples else len(names)
        counts = of_length(stored, channels * samples).reshape(channels, samples)[: len(names)]
    else:
        raise UnreadableRecordingError("a Philips waveform that is neither XLI, Base64 nor plain text")
    counts = counts.astype(np.int32)
    if tuple(names[:6]) == LEADS[:6]:
        counts[2:6] = _limb_leads(counts[:6], are_residuals=bool(method))
    return counts - number(text_at(root, f"{_WAVES}@signaloffset", f"{_SIGNAL}/signaloffset") or "0")


def _limb_leads(stored: np.ndarray, *, are_residuals: bool) -> np.ndarray:
    """III, aVR, aVL and aVF. XLI keeps only what I and II leave unexplained, which is next to nothing.

    A program that unpacks XLI may write either. Einthoven's law tells which, since it holds for one alone.
    """
    one, two, three, right, left, foot = stored
    if not are_residuals and abs(two - one - three).sum() <= abs(three).sum():
        return stored[2:]
    three = two - one - three
    return np.array([three, -right - (one + two) // 2, (one - three) // 2 - left, (two + three) // 2 - foot])


def _stated(root: Element) -> dict[str, str]:
    reports = root.findall("interpretations/interpretation")
    report = max(reports, key=lambda each: (each.get("date", ""), each.get("time", "")), default=root)
    ages = [
        (text_at(root, f"{_PATIENT}/age/{unit}"), unit)
        for unit in ("years", "months", "weeks", "days", "hours")
    ]

    def analysed(tag: str) -> str:
        return text_at(root, *(f"{place}/{tag}" for place in _ANALYSES))

    def reported(*tags: str) -> str:
        places = ("globalmeasurements", "interpretationmeasurements")
        return text_at(report, *(f"{place}/{tag}" for place in places for tag in tags))

    quality = analysed("qaactioncode")
    return stated_facts(
        patient_id=text_at(root, f"{_PATIENT}/patientid", f"{_PATIENT}/MRN"),
        sex=text_at(root, f"{_PATIENT}/sex"),
        born=date_at_start(text_at(root, f"{_PATIENT}/age/dateofbirth")),
        recorded=date_at_start(text_at(root, "dataacquisition@date")),
        age=next((age for age in ages if age[0]), ("", "")),  # `defaultage` is the cart's guess
        measurements={name: reported(*tags) or analysed(tags[1]) for name, tags in _MEASUREMENTS.items()},
        statements=[
            *(text_at(statement, "leftstatement") for statement in report.iterfind("statement")),
            text_at(report, "severity").strip("- "),
            "" if quality == "ECG OK" else quality,
        ],
    )
