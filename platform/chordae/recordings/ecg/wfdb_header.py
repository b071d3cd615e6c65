"""The header of a WFDB record, and the files that it names.

It is parsed here, because the wfdb package drops the µ of µV, which turns microvolts into volts, and reads
what it can of a malformed line.
"""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from chordae.recordings.ecg.leads import MAX_FILE_BYTES
from chordae.recordings.recording import UnreadableRecordingError

_SIGNAL_SUFFIXES = (".dat", ".mat")
_DEFAULT_RATE = 250  # Hz, by the format's definition
_MAX_LINE = 2**12  # the format allows 255 characters
_FOLDER = r"(?:\S*[/\\])?"  # scripts write one by mistake. It is never followed
_RECORD = re.compile(
    _FOLDER + r"(?P<name_or_segments>[\w.-]+)\s+(?P<signals>\d+)"
    r"(?:\s+(?P<rate>\d+\.?\d*)(?:/\S+)?(?:\s+(?P<samples>\d+)(?:\s+\d+[-:]\S*.*)?)?)?"
)
_SEGMENT = re.compile(_FOLDER + r"(?P<name>\w[\w.-]*|~)\s+(?P<samples>\d+)")
_SIGNAL = re.compile(
    _FOLDER + r"(?P<file>\w[\w.-]*)\s+"
    r"(?P<storage>(?P<format>\d+)(?:x(?P<per_frame>\d+))?(?::(?P<skew>\d+))?)(?:\+(?P<offset>\d+))?\s+"
    r"(?P<gain>-?\d+\.?\d*(?:[eE][-+]?\d+)?)(?:\((?P<baseline>-?\d+)\))?(?:/(?P<unit>\S+))?\s+"
    # The resolution, the zero, the first value, the checksum and the block size, which may stop after any.
    r"(?:\d+\s+(?:(?P<zero>-?\d+)\s+(?:(?P<first>-?\d+)\s+(?:(?P<checksum>-?\d+)\s+(?:\d+\s+)?)?)?)?)?"
    r"(?P<name>.+)"
)


@dataclass(frozen=True)
class Segment:
    header: Path | None  # None for a gap
    samples: int  # 0 for the segment that only lists the signals of a variable layout


@dataclass(frozen=True)
class Header:
    """It has either signals or segments."""

    path: Path
    rate: float
    samples: int  # 0 where it states none
    signals: list[re.Match[str]]
    segments: list[Segment]

    @cached_property
    def files(self) -> list[Path]:
        return list(map(self.path.with_name, dict.fromkeys(signal["file"] for signal in self.signals)))


def header_of(path: Path) -> Path | None:
    """A record may be named by its header, by a signal file, or by its name with no suffix."""
    if path.suffix.lower() == ".hea":
        return path
    stem = path.with_suffix("") if path.suffix.lower() in _SIGNAL_SUFFIXES else path
    header = Path(f"{stem}.hea")
    return header if (stem != path or not path.is_file()) and header.is_file() else None


def read_header(path: Path) -> Header:
    first, *rest = [line[:_MAX_LINE] for line in _lines(path) if not line.startswith("#")] or [""]
    if record := _RECORD.fullmatch(first):
        rate, samples = float(record["rate"] or _DEFAULT_RATE), int(record["samples"] or 0)
        if signals := _all_matches(_SIGNAL, rest, record["signals"]):
            named = {signal.string[: signal.end("file")] for signal in signals}
            if len(named) > len({signal["file"] for signal in signals}):
                raise UnreadableRecordingError("signal files of one name in several folders")
            return Header(path, rate, samples, signals, [])
        # Only the other lines tell `records/100`, a path, from `record/2`, a count of segments.
        if listed := _all_matches(_SEGMENT, rest, record["name_or_segments"]):
            segments = [
                Segment(None if line["name"] == "~" else path.with_name(f"{line['name']}.hea"), int(line[2]))
                for line in listed
            ]
            return Header(path, rate, samples, [], segments)
    raise UnreadableRecordingError("malformed WFDB header")


def read_comments(path: Path) -> dict[str, str]:
    """Lines such as `#Age: 85`, by their key in lower case. They are legible even in a malformed header."""
    parts = (line[1:].partition(":") for line in _lines(path) if line.startswith("#"))
    return {key.strip().lower(): value.strip() for key, colon, value in parts if colon}


def record_files(path: Path) -> list[Path]:
    """The other files of the record with this header: its signal files, or its segments with theirs."""
    try:
        header = read_header(path)
    except UnreadableRecordingError:
        return [file for suffix in _SIGNAL_SUFFIXES if (file := path.with_suffix(suffix)).is_file()]
    files = list(header.files)
    for segment in dict.fromkeys(segment.header for segment in header.segments):
        if segment and segment.is_file():
            with suppress(UnreadableRecordingError):
                if read_header(segment).segments:  # no segment has segments, so this is another record
                    continue
            files += [segment, *record_files(segment)]
    return [file for file in dict.fromkeys(files) if file != path and file.is_file()]


def _all_matches(pattern: re.Pattern[str], lines: list[str], count: str) -> list[re.Match[str]]:
    """Empty unless there are `count` lines, and each of them matches."""
    if not count.isdecimal() or int(count) != len(lines):
        return []
    matches = [match for line in lines if (match := pattern.fullmatch(line))]
    return matches if len(matches) == len(lines) else []


def _lines(path: Path) -> list[str]:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise UnreadableRecordingError("too large for a WFDB header")
    content = path.read_bytes()
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = content.decode("latin-1")
    return [line.strip() for line in text.splitlines() if line.strip()]
