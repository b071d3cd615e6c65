"""WFDB records: a text header, and the signal files or the segments that it names."""

from functools import cache
from pathlib import Path

import numpy as np

from chordae.recordings.ecg.leads import Channel, Ecg, assemble, check_length, leads_among
from chordae.recordings.ecg.wfdb_header import Header, read_comments, read_header
from chordae.recordings.ecg.wfdb_signals import read_channels
from chordae.recordings.recording import UnreadableRecordingError


def read_wfdb(path: Path) -> Ecg:
    header = read_header(path)
    channels = _joined_segments(header) if header.segments else read_channels(header)
    return assemble(channels, header.rate, read_comments(path))


def _joined_segments(header: Header) -> list[Channel]:
    """In a variable layout each has its own leads, order and gains. What none holds is missing."""
    total = sum(segment.samples for segment in header.segments)
    check_length(total)
    if header.samples not in (0, total):
        raise UnreadableRecordingError("segments that do not add up to the record's length")
    leads: dict[str, np.ndarray] = {}
    leads_of, start, is_fixed = cache(_leads_of_segment), 0, header.segments[0].samples > 0
    for segment in header.segments:
        if segment.header and segment.samples:
            held = leads_of(segment.header, header.rate)
            if is_fixed and leads and held.keys() != leads.keys():
                raise UnreadableRecordingError("a lead missing from a segment, in a record of fixed layout")
            for lead, millivolts in held.items():
                if len(millivolts) != segment.samples:
                    raise UnreadableRecordingError("a segment of another length than the record states")
                if lead not in leads:
                    leads[lead] = np.full(total, np.nan)
                leads[lead][start : start + segment.samples] = millivolts
        start += segment.samples
    return [Channel(lead, millivolts, "mV") for lead, millivolts in leads.items()]


def _leads_of_segment(path: Path, rate: float) -> dict[str, np.ndarray]:
    if not path.is_file():
        raise UnreadableRecordingError("a segment's header is missing")
    header = read_header(path)
    if header.segments:
        raise UnreadableRecordingError("a segment that has segments of its own")
    if header.rate != rate:
        raise UnreadableRecordingError("a segment at another sampling rate than the record")
    return leads_among(read_channels(header))
