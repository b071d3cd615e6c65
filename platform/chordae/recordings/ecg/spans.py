"""Leads that start and end at times of their own, as SCP-ECG and HL7 aECG allow."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from chordae.recordings.ecg.leads import MEASURED_LEADS, Channel, check_length
from chordae.recordings.recording import UnreadableRecordingError

NOT_SIMULTANEOUS = "leads that were recorded in turn, as for a 3 x 4 page, and not at the same time"


class Span(NamedTuple):
    lead: str  # one of LEADS
    start: int  # in samples
    millivolts: np.ndarray


def on_one_clock(spans: Iterable[Span]) -> list[Channel]:
    """From the first sample of any lead to the last, with NaN where a lead was not recorded."""
    spans = list(spans)
    first = min((span.start for span in spans), default=0)
    length = max((span.start + len(span.millivolts) for span in spans), default=0) - first
    check_length(length)
    rows = {lead: np.full(length, np.nan) for lead in {span.lead for span in spans}}
    for lead, start, millivolts in spans:
        place = rows[lead][start - first :][: len(millivolts)]
        if (abs(place - millivolts) > 1e-6).any():  # a rhythm strip may repeat a lead
            raise UnreadableRecordingError(f"lead {lead} is stored twice")
        place[:] = millivolts
    lacks_a_lead = np.logical_or.reduce([np.isnan(values) for values in rows.values()])
    if length and rows.keys() >= set(MEASURED_LEADS) and lacks_a_lead.all():
        raise UnreadableRecordingError(NOT_SIMULTANEOUS)
    return [Channel(lead, values, "mV") for lead, values in rows.items()]
