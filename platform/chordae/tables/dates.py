"""Dates as people write them."""

import re
from datetime import datetime

# Spelt out, since `strptime` follows the locale.
_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_NAME = r"(?P<month>[a-z]{3,9})"
_YEAR = r"(?P<year>\d{4})"
_GAP = r"[-/., ]"
_TIME = (
    r"(?:(?:,? +|t|:)(?P<hour>\d\d?):(?P<minute>\d\d)(?P<seconds>:\d\d(?:[.,]\d+)?)?"
    r" *(?P<half>[ap]m)? *(?P<zone>z|utc|[-+]\d\d(?::?\d\d)?)?)?"
)
_UNAMBIGUOUS = (
    rf"{_YEAR}{_GAP}(?P<month>\d\d?|[a-z]{{3,9}}){_GAP}{_DAY}",
    rf"{_DAY}{_GAP}*{_NAME}{_GAP}*{_YEAR}",
    rf"{_NAME}{_GAP}+{_DAY}{_GAP}+{_YEAR}",
    # DICOM's DA and DT.
    rf"{_YEAR}(?P<month>\d\d)(?P<day>\d\d)",
)
_DAY_FIRST = rf"{_DAY}{_GAP}+(?P<month>\d\d?){_GAP}+{_YEAR}"
_MONTH_FIRST = rf"(?P<month>\d\d?){_GAP}+{_DAY}{_GAP}+{_YEAR}"
_FORMS = {
    day_first: [re.compile(form + _TIME, re.IGNORECASE | re.ASCII) for form in (ordered, *_UNAMBIGUOUS)]
    for day_first, ordered in ((True, _DAY_FIRST), (False, _MONTH_FIRST))
}
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:[-+:.\dZ]+)?|\d{8}T[-+.\dZ]+")
_COMPACT = re.compile(r"(\d{8})(\d{6}(?:\.\d+)?)")
# Outside these years a value is a typing slip, a placeholder or no date. MIMIC shifts dates beyond 2200.
_YEARS = range(1850, 2300)


def parse_date(text: str, day_first: bool) -> datetime | None:
    """The moment that `text` names, or None. `day_first` matters only for forms such as 01/02/2024."""
    try:
        moment = datetime.fromisoformat(text if _ISO.fullmatch(text) else _as_iso(text, day_first))
    except ValueError:
        return None
    return moment if moment.year in _YEARS else None


def _as_iso(text: str, day_first: bool) -> str:
    if compact := _COMPACT.fullmatch(text):
        return "T".join(compact.groups())
    text = " ".join(text.split())
    for form in _FORMS[day_first]:
        if parts := form.fullmatch(text):
            return f"{parts['year']}-{_month(parts['month']):02}-{int(parts['day']):02}{_time(parts)}"
    raise ValueError(text)


def _month(text: str) -> int:
    if text.isdigit():
        return int(text)
    return [name.startswith(text.lower()) for name in _MONTHS].index(True) + 1


def _time(parts: re.Match[str]) -> str:
    if parts["hour"] is None:
        return ""
    hour = int(parts["hour"])
    if parts["half"]:
        if not 1 <= hour <= 12:
            raise ValueError(parts[0])
        hour = hour % 12 + 12 * (parts["half"].lower() == "pm")
    zone = (parts["zone"] or "").upper().replace("UTC", "Z")
    return f"T{hour:02}:{parts['minute']}{parts['seconds'] or ''}{zone}"
