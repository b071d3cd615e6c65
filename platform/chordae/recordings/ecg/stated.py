"""What an ECG file states beside its signal, under the same names whatever its format."""

import math
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import date, datetime

# In beats a minute, and then in milliseconds.
MEASUREMENTS = ("ventricular_rate", "atrial_rate", "pr_interval", "qrs_duration", "qt_corrected")
CYCLES = {"ventricular_rate": "rr_interval", "atrial_rate": "pp_interval"}
# By the unit's first letter, as in DICOM's 042Y, MUSE's YEARS and UCUM's a.
_YEARS_IN = {"Y": 1, "A": 1, "M": 1 / 12, "W": 7 / 365.25, "D": 1 / 365.25, "H": 1 / 8766}
_OLDEST = 150
_LAST_PLACEHOLDER = date(1901, 1, 1)  # systems write this, or an earlier day, for an unknown date


def stated_facts(
    *,
    patient_id: str = "",
    sex: str = "",
    born: date | None = None,
    recorded: date | None = None,
    age: tuple[str, str] = ("", ""),
    measurements: Mapping[str, str | float] | None = None,
    statements: Iterable[str] = (),
) -> dict[str, str]:
    """`Ecg.stated`. `age` is a count and its unit. `measurements` may hold CYCLES in place of rates."""
    numbers = {name: measured(value) for name, value in (measurements or {}).items()}
    for rate, cycle in CYCLES.items():
        if not numbers.get(rate) and (interval := numbers.get(cycle)):
            numbers[rate] = round(60_000 / interval)
    facts = {
        "patient_id": patient_id,
        "date": recorded.isoformat() if recorded and recorded > _LAST_PLACEHOLDER else "",
        "age": _age_in_years(*age, born, recorded),
        "sex": sex,
        **{name: f"{numbers[name]:g}" for name in MEASUREMENTS if numbers.get(name) is not None},
        "statements": "; ".join(filter(None, statements)),
    }
    return {name: value for name, value in facts.items() if value}


def measured(value: str | float) -> float | None:
    """None for what carts write where they measured nothing: words, -1, 999, 29999, 65535 and the like."""
    try:
        number = float(value)
    except ValueError:
        number = math.nan
    return number if (number == 0 or 1 <= number <= 6000) and number != 999 else None


def date_in(text: str, *layouts: str) -> date | None:
    for layout in layouts:
        with suppress(ValueError):
            return datetime.strptime(text, layout).date()
    return None


def date_at_start(stamp: str) -> date | None:
    """Of a time in DICOM, HL7 or ISO 8601, if it gives the day."""
    day = re.match(r"(\d{4})[.-]?(\d\d)[.-]?(\d\d)", stamp)
    return date_in("".join(day.groups()), "%Y%m%d") if day else None


def _age_in_years(count: str, unit: str, born: date | None, recorded: date | None) -> str:
    """The stated age, or else the completed years, or ''. Converters state 0 for an age they do not know."""
    scale = _YEARS_IN.get(unit[:1].upper())
    years = float(count) * scale if scale and re.fullmatch(r"\d+(\.\d+)?", count) else math.inf
    if not 0 < years <= _OLDEST and born and recorded and _LAST_PLACEHOLDER < born <= recorded:
        years = recorded.year - born.year - ((recorded.month, recorded.day) < (born.month, born.day))
    return f"{years:g}" if years <= _OLDEST else ""
