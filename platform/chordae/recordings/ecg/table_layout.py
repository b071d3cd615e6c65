"""What marks a table as an ECG's samples, and where its rate and unit may be stated. It needs no pandas."""

import json
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from chordae.recordings.ecg.leads import lead_named, millivolts_in
from chordae.recordings.recording import UnreadableRecordingError

SETTINGS_FILE = "ecg.json"  # beside the tables. It gives what they do not state
SEPARATOR = r"[\t;,|]"
SECONDS_IN = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec", "millisecond", "milliseconds"), 1e-3),
    **dict.fromkeys(("us", "μs", "usec", "microseconds"), 1e-6),
}
_LINES_SEARCHED, _LONGEST_LINE, _MAX_SETTINGS_BYTES = 100, 2**12, 2**16
_NUMBER = r"\d+(?:[.,]\d+)?"
# I (mV), time [ms], I_uV, t/s and "time in s".
_WITH_UNIT = re.compile(r"(.*?)(?: *[(\[]| in |[ _/]+)([^()\[\]_/]+?)[)\]]?")
_TIME = re.compile(r"(elapsed[ _])?(t|times?|time[ _]?stamps?|zeit|temps|tiempo|tempo|tijd)?")
_COUNTER = re.compile(r"(samples?|index|idx|row|n|no|nr|unnamed|date)(?![a-z]).*|datetime")
_IDENTIFIER = re.compile(r"patient|subject|record|exam|study|accession|path|file|name\b|mrn|(?<![a-z])id\b")
# Only with these words, since a title may also give a filter's hertz, or the paper's mm/mV.
_TITLE_RATE = re.compile(rf"(?:sampl\w*[ _]?(?:rate|freq\w*)|\bfs\b)(?:\W|hz)*({_NUMBER}) *(k?)")
_TITLE_UNIT = re.compile(rf"\b(?:units?|amplitudes? in|values in)\W*((?:{_NUMBER} *)?\w+)")
# Beside such words a unit may be that of a converter's step, and the values counts of it.
_TITLE_SCALE = re.compile(r"(resolution|sensitivity|scale|factor|gain|lsb|(per[ _]?|/)(bit|count))(?!.*mm)")


@dataclass(frozen=True)
class Heading:
    name: str  # in lower case
    unit: str | None

    @classmethod
    def of(cls, cell: str) -> "Heading":
        text = bare(cell)
        if text in SECONDS_IN:
            return cls("", text)
        parts = _WITH_UNIT.fullmatch(text)
        is_unit = parts and (text[-1] in ")]" or parts[2] in SECONDS_IN or scale_of(parts[2]))
        return cls(parts[1], parts[2]) if parts and is_unit else cls(text, None)

    @property
    def lead(self) -> str | None:
        return lead_named(self.name)

    @property
    def is_time(self) -> bool:
        return bool(_TIME.fullmatch(self.name) and (self.name or self.unit))


@dataclass(frozen=True)
class Settings:
    rate: float | None = None
    unit: str | None = None


def bare(cell: str) -> str:
    """Without the single quotes of WFDB's rdsamp, or the # of NumPy's savetxt."""
    return unicodedata.normalize("NFKC", cell).strip(" '#").casefold()


def scale_of(unit: str) -> float | None:
    """Millivolts in a unit such as `uV`, or in a converter's step, such as `4.88 uV`."""
    parts = re.fullmatch(rf"({_NUMBER})? *(\w+)", unit.strip(" ()[]"))
    if not parts or not (factor := millivolts_in(parts[2])):
        return None
    return factor * float((parts[1] or "1").replace(",", ".")) or None


def names_leads(start: bytes) -> bool:
    return bool(title_and_header(start)[1])


def title_and_header(start: bytes) -> tuple[list[str], list[str]]:
    """The lines above the header, and its cells. There are none unless it is an ECG's."""
    lines = start.replace(b"\0", b"").decode("utf-8-sig", "ignore").splitlines()[:_LINES_SEARCHED]
    for number, line in enumerate(lines):
        cells = [cell.strip().strip('"').strip() for cell in re.split(SEPARATOR, line[:_LONGEST_LINE])]
        if len(cells) < 4:
            continue
        first, *_ = headings = [Heading.of(cell[:40]) for cell in cells]
        leads = {heading.lead for heading in headings} - {None}
        # R calls any columns V1, V2 and so on, and I to III may be grades.
        if leads & {"I", "II"} and leads - {"I", "II", "III"}:
            if any(_IDENTIFIER.search(heading.name.replace("unnamed", "")) for heading in headings):
                break
            if first.lead or first.is_time or not first.name or _COUNTER.fullmatch(first.name):
                return lines[:number], cells
    return [], []


def settings_files(path: Path) -> list[Path]:
    return [file] if (file := path.with_name(SETTINGS_FILE)).is_file() else []


def settings_of(path: Path, title: str) -> Settings:
    """As the title states them, or else the file beside the table."""
    beside = next(map(_read_settings, settings_files(path)), Settings())
    title = title.casefold()
    rate, unit = _TITLE_RATE.search(title), next(filter(scale_of, _TITLE_UNIT.findall(title)), None)
    if unit and _TITLE_SCALE.search(title):
        if not re.match(_NUMBER, beside.unit or ""):
            raise UnreadableRecordingError(
                "a table that states a resolution or a gain beside its unit. Write what a value of 1 stands "
                f'for in a file {SETTINGS_FILE} beside it, as in {{"unit": "4.88 uV"}} or {{"unit": "1 mV"}}'
            )
        unit = None
    return Settings(
        float(rate[1].replace(",", ".")) * (1000 if rate[2] else 1) if rate else beside.rate,
        unit or beside.unit,
    )


def _read_settings(file: Path) -> Settings:
    try:
        settings = Settings(
            **json.loads(file.read_bytes() if file.stat().st_size < _MAX_SETTINGS_BYTES else "")
        )
        if settings.unit is None or scale_of(settings.unit):
            return Settings(None if settings.rate is None else float(settings.rate), settings.unit)
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError):
        pass
    raise UnreadableRecordingError(
        f'an {SETTINGS_FILE} that is not of the form {{"rate": 500, "unit": "mV"}}'
    )
