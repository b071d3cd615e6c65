"""A patient's age at an ECG."""

from contextlib import suppress
from datetime import date, datetime

# By the unit's first letter, as in DICOM's 042Y and MUSE's YEARS.
_YEARS_IN = {"Y": 1, "M": 1 / 12, "W": 7 / 365.25, "D": 1 / 365.25, "H": 1 / 8766}
_LAST_PLACEHOLDER = date(1901, 1, 1)  # systems write this, or an earlier day, for an unknown birth date


def age_in_years(count: str, unit: str, born: date | None, recorded: date | None) -> str:
    """The stated age, or else the completed years, or ''. Converters state 0 for an age they do not know."""
    scale = _YEARS_IN.get(unit[:1].upper())
    stated = f"{int(count) * scale:g}" if count.isdecimal() and scale else ""
    if stated in ("", "0") and born and recorded and _LAST_PLACEHOLDER < born <= recorded:
        return str(recorded.year - born.year - ((recorded.month, recorded.day) < (born.month, born.day)))
    return stated


def date_in(text: str, *layouts: str) -> date | None:
    for layout in layouts:
        with suppress(ValueError):
            return datetime.strptime(text, layout).date()
    return None
