"""Links dated recordings to dated labels, such as each ECG to the echocardiogram that followed it."""

from typing import Literal

import pandas as pd
from pydantic import NonNegativeInt

from chordae.cohort.sql import database
from chordae.core.params import Strict


class Link(Strict):
    days: NonNegativeInt = 365
    """The length of the window. Its last day belongs to it."""
    direction: Literal["after", "before", "either"] = "after"
    """When the label may have been found, counted from the recording."""
    one_a_patient: bool = True
    """Keep only each patient's latest linked recording."""
    calendar_days: bool = True
    """Count whole days, so that the same day is within any window: two systems' clocks never agree."""


# Ties go to the later label, and then to the lowest identifier: the shorter first, so that 9 comes before 10.
_NEAREST = """
SELECT records.id AS record_id, records.patient_id, records.time, events.id AS event_id,
       coalesce(nullif(records.zone, INTERVAL 0 SECOND), events.zone) AS local,
       date_diff('day', records.time + local, events.time + local) AS calendar_days,
       CASE WHEN $by_day AND TIME '00:00' IN (
                (records.time + records.zone)::TIME, (events.time + events.zone)::TIME
            ) THEN calendar_days
            ELSE (epoch_us(events.time) - epoch_us(records.time)) / 86400e6 END AS days
FROM records JOIN events USING (patient_id)
WHERE CASE WHEN $calendar_days THEN calendar_days ELSE days END BETWEEN $earliest AND $latest
QUALIFY 1 = row_number() OVER (
    PARTITION BY records.id ORDER BY abs(days), days DESC, length(events.id), events.id
)
"""
_LINKS = f"""
SELECT record_id, patient_id, event_id, days,
       row_number() OVER (PARTITION BY patient_id ORDER BY time DESC, length(record_id), record_id) = 1
           OR NOT $one_a_patient AS kept
FROM ({_NEAREST}) ORDER BY length(record_id), record_id
"""


def link(records: pd.DataFrame, events: pd.DataFrame, rule: Link, *, by_day: bool = False) -> pd.DataFrame:
    """Each record with the nearest event in its window: record_id, patient_id, event_id, days and kept.

    Both tables have a unique `id` and a `patient_id`, which are text, and a `time`. Times in UTC come with a
    `zone`, their offset, since a calendar day is a local one. With `by_day`, midnight stands for no time of
    day, and `days` is then a whole number.
    """
    window = {
        "earliest": 0 if rule.direction == "after" else -rule.days,
        "latest": 0 if rule.direction == "before" else rule.days,
    }
    with database() as db:
        for name, table in (("records", records), ("events", events)):
            keys = table[["id", "patient_id", "time"]].astype({"id": "str", "patient_id": "str"})
            db.register(name, keys.assign(zone=table.get("zone", pd.Timedelta(0))))
        settings = {"one_a_patient": rule.one_a_patient, "calendar_days": rule.calendar_days}
        return db.execute(_LINKS, window | settings | {"by_day": by_day}).df()
