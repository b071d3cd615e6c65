"""What an SCP-ECG record states beside its signal. A section may be absent, or end before its later parts."""

import math
import struct
from collections.abc import Iterator
from datetime import date

from chordae.recordings.ecg.stated import date_in, measured, stated_facts

_PATIENT_ID, _AGE, _BORN, _SEX, _DEVICE, _DATE, _LAST_TAG = 2, 4, 5, 8, 14, 25, 255
_AGE_UNITS = dict(enumerate(("years", "months", "weeks", "days", "hours"), 1))
_SEXES = {b"\1": "male", b"\2": "female"}
# By the device's language code. Any other is ASCII or Latin-1.
_ENCODINGS = {
    **{0x03 + 8 * index: f"iso8859_{part}" for index, part in enumerate((2, 4, 5, 6, 7, 8, 11, 15))},
    0x07: "utf-16-le",
    0x0F: "shift_jis",
    0x17: "euc_jp",
    0x1F: "euc_jp",
    0x27: "gb2312",
    0x2F: "cp949",
    0x37: "utf-8",
}


def stated_in(header: bytes, measures: bytes, report: bytes) -> dict[str, str]:
    """From sections 1, 7 and 8."""
    tags = dict(_fields(header, _LAST_TAG))
    encoding = _ENCODINGS.get(int.from_bytes(tags.get(_DEVICE, b"")[16:17]), "latin-1")

    def text(stored: bytes) -> str:
        return stored.decode(encoding, "backslashreplace").partition("\0")[0].strip()

    age, unit = struct.unpack_from("<HB", tags.get(_AGE, b"").ljust(3, b"\0"))
    statements = [text(statement) for _, statement in _fields(report[9:], int.from_bytes(report[8:9]))]
    has_spikes = any(measures[1:2])
    return stated_facts(
        patient_id=text(tags.get(_PATIENT_ID, b"")),
        sex=_SEXES.get(tags.get(_SEX, b"")[:1], ""),
        born=_date(tags.get(_BORN, b"")),
        recorded=_date(tags.get(_DATE, b"")),
        age=(str(age or ""), _AGE_UNITS.get(unit, "")),
        measurements=_measurements(measures),
        statements=statements or ["Pacemaker spikes"] * has_spikes,
    )


def _fields(body: bytes, most: int) -> Iterator[tuple[int, bytes]]:
    """Each is a number, a length, and so many bytes."""
    start = 0
    for _ in range(most):
        if start + 3 > len(body) or body[start] == _LAST_TAG:
            return
        number, length = struct.unpack_from("<BH", body, start)
        start += 3 + length
        yield number, body[start - length : start]


def _date(stored: bytes) -> date | None:
    return date_in("{}-{}-{}".format(*struct.unpack_from("<HBB", stored.ljust(4, b"\0"))), "%Y-%m-%d")


def _measurements(body: bytes) -> dict[str, float]:
    def numbers(start: int, count: int) -> list[float]:
        stored = struct.unpack(f"<{count}H", body[start:][: 2 * count].ljust(2 * count, b"\xff"))
        return [math.nan if measured(value) is None else value for value in stored]

    kinds, spikes = body[:2].ljust(2, b"\0")
    rr, pp = numbers(2, 2)
    # In ms from the start of the reference beat, which is the first kind. 0 marks a wave that is absent.
    p_onset, _, qrs_onset, qrs_end, t_end = (
        time or math.nan for time in numbers(6 if kinds else len(body), 5)
    )
    beats = 6 + 16 * kinds + 10 * spikes
    rate, atrial_rate, qtc = numbers(beats + 2 + int.from_bytes(body[beats : beats + 2], "little"), 3)
    if not qtc > 0 and rr > 0 and t_end > qrs_onset:
        qtc = round((t_end - qrs_onset) / math.sqrt(rr / 1000))  # Bazett's
    found = {
        "ventricular_rate": rate,
        "atrial_rate": atrial_rate,
        "rr_interval": rr,
        "pp_interval": pp,
        "pr_interval": qrs_onset - p_onset,
        "qrs_duration": qrs_end - qrs_onset,
        "qt_corrected": qtc,
    }
    return {name: value for name, value in found.items() if value > 0}
