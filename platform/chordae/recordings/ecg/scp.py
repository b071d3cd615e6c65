"""SCP-ECG (EN 1064), of versions 1 to 3: a record of numbered sections. Its numbers are little-endian."""

import binascii
import struct
from itertools import pairwise
from pathlib import Path

import numpy as np

from chordae.recordings.ecg.codes import LEAD_NUMBERS
from chordae.recordings.ecg.differences import from_differences
from chordae.recordings.ecg.leads import MAX_FILE_BYTES, Ecg, assemble
from chordae.recordings.ecg.scp_annotations import stated_in
from chordae.recordings.ecg.scp_huffman import decode, tables_in
from chordae.recordings.ecg.spans import Span, on_one_clock
from chordae.recordings.recording import UnreadableRecordingError

_POINTERS, _HEADER, _HUFFMAN, _LEADS, _BEAT_PLACES, _REFERENCE_BEAT, _RHYTHM, _MEASURES, _REPORT = range(9)
_RECORD_HEADER, _SECTION_HEADER = 6, 16  # bytes
_MAX_BEATS = 4096


class _Waves:
    """Section 5 or 6: a header, the size of each lead, and then their bytes."""

    def __init__(self, sections: dict[int, bytes], number: int) -> None:
        body, leads = sections[number], sections[_LEADS][0]
        self.nanovolts, self.microseconds, self.order, self.is_bimodal = struct.unpack_from("<HHBB", body)
        ends = np.cumsum([6 + 2 * leads, *struct.unpack_from(f"<{leads}H", body, 6)])
        if ends[-1] > len(body) or self.order > 2 or not self.microseconds:
            raise ValueError("no such waves")
        if not self.nanovolts:
            raise UnreadableRecordingError("an uncalibrated signal")
        self._stored = [body[start:end] for start, end in pairwise(ends)]
        self._tables = tables_in(sections.get(_HUFFMAN, b""))

    def millivolts(self, lead: int) -> np.ndarray:
        return from_differences(decode(self._stored[lead], self._tables), self.order) * (self.nanovolts / 1e6)


def read_scp(path: Path) -> Ecg:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise UnreadableRecordingError("too large for a resting ECG")
    try:
        sections = _sections(path.read_bytes())
        if not {_LEADS, _RHYTHM} <= sections.keys():
            raise UnreadableRecordingError("an SCP-ECG record with no rhythm (sections 3 and 6)")
        rhythm = _Waves(sections, _RHYTHM)
        channels = on_one_clock(_spans(sections, rhythm))
    except (struct.error, LookupError, ValueError):
        raise UnreadableRecordingError("malformed SCP-ECG record") from None
    stated = stated_in(*(sections.get(number, b"") for number in (_HEADER, _MEASURES, _REPORT)))
    return assemble(channels, 1e6 / rhythm.microseconds, stated)


def _sections(content: bytes) -> dict[int, bytes]:
    """Those up to 8, without their headers."""
    size, table_size = struct.unpack_from("<2xI4xI", content)
    if size > len(content):
        raise UnreadableRecordingError("truncated SCP-ECG record")
    record, sections = _checked(content[:size]), {}
    table = record[_RECORD_HEADER:][_SECTION_HEADER:table_size]
    pointers = {
        number: place for number, *place in struct.iter_unpack("<HII", table[: len(table) // 10 * 10])
    }
    for number, (length, first) in pointers.items():
        if _POINTERS < number <= _REPORT and length > _SECTION_HEADER:
            section = record[first - 1 :][:length]
            if len(section) < length or section[2:4] != number.to_bytes(2, "little"):
                raise ValueError("no such section")
            sections[number] = _checked(section)[_SECTION_HEADER:]
    return sections


def _checked(part: bytes) -> bytes:
    """The record and each section start with the CRC-CCITT of the rest. A writer with none gives 0."""
    if int.from_bytes(part[:2], "little") not in (0, binascii.crc_hqx(part[2:], 0xFFFF)):
        raise UnreadableRecordingError("an SCP-ECG record that does not match its checksum")
    return part


def _spans(sections: dict[int, bytes], rhythm: _Waves) -> list[Span]:
    count, flags = sections[_LEADS][:2]
    beat = _Waves(sections, _REFERENCE_BEAT) if flags & 1 else None  # which was subtracted from the rhythm
    if rhythm.is_bimodal or (beat and beat.microseconds != rhythm.microseconds):
        raise UnreadableRecordingError("SCP-ECG with bimodal compression, which loses detail")
    spans: dict[str, Span] = {}
    for index in range(count):
        first, last, code = struct.unpack_from("<IIB", sections[_LEADS], 2 + 9 * index)
        if not (lead := LEAD_NUMBERS.get(code)):
            continue
        if lead in spans:
            raise UnreadableRecordingError(f"lead {lead} is stored twice")
        millivolts = rhythm.millivolts(index)
        if not 0 < last - first + 1 <= len(millivolts):
            raise UnreadableRecordingError("a lead with fewer samples than it states")
        spans[lead] = Span(lead, first, millivolts[: last - first + 1])
        if beat:
            _add_beats(spans[lead], beat.millivolts(index), beat.microseconds, sections[_BEAT_PLACES])
    return list(spans.values())


def _add_beats(residual: Span, beat: np.ndarray, microseconds: int, places: bytes) -> None:
    """Adds the reference beat wherever it was subtracted, with the fiducial points aligned."""
    milliseconds, own_fiducial, count = struct.unpack_from("<3H", places)
    beat = beat[: -(-1000 * milliseconds // microseconds)]
    if count > _MAX_BEATS:
        raise UnreadableRecordingError("too long for a resting ECG")
    for index in range(count):
        kind, first, fiducial, last = struct.unpack_from("<H3I", places, 6 + 14 * index)
        origin = fiducial - own_fiducial + 1  # where the beat's first sample falls. Samples count from 1
        start = max(first, origin, residual.start)
        end = min(last + 1, origin + len(beat), residual.start + len(residual.millivolts))
        if kind == 0 and start < end:  # beats of other kinds, such as ectopic ones, are stored whole
            residual.millivolts[start - residual.start : end - residual.start] += beat[
                start - origin : end - origin
            ]
