"""How a format is declared and recognised. `formats.py` lists them."""

import re
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from chordae.recordings.recording import UnreadableRecordingError, open_bounded

XML = rb"(\xef\xbb\xbf|\xff\xfe|\xfe\xff)?[\s\0]*<"  # the signature of any, in UTF-16 too
_START_BYTES = 2**16  # an XML export may hold its whole DTD before the first element


@dataclass(frozen=True)
class Format:
    """Functions are named as `module:name`, so that they are imported when used. The store's keys follow."""

    name: str  # in messages and the docs
    suffixes: tuple[str, ...]  # in lower case. By these a folder's recordings are found
    signature: bytes | None  # a regular expression that matches at the start of the file
    reader: str = ""
    libraries: tuple[str, ...] = ()  # the distributions that the reader needs beside NumPy
    _: KW_ONLY
    # A regular expression that is found near the start, where other files look the same, as with XML or CSV.
    # Zero bytes are passed over, so it is found in UTF-16 too. Or a function that tells, from the start.
    marker: bytes | str = b""
    other_files: str = ""  # a function from the path to the files beside it that hold its data
    way_out: str = ""  # of a format that is not read

    def matches(self, start: bytes) -> bool:
        return bool(self.signature and re.match(self.signature, start, re.DOTALL) and self.is_marked(start))

    def is_marked(self, start: bytes) -> bool:
        if isinstance(self.marker, str):
            return resolve_name(self.marker)(start)
        return not self.marker or bool(re.search(self.marker, start.replace(b"\0", b""), re.DOTALL))

    def read(self, *arguments: object) -> Any:
        return resolve_name(self.reader)(*arguments)

    def files_beside(self, path: Path) -> list[Path]:
        return resolve_name(self.other_files)(path) if self.other_files else []


def start_of(path: Path) -> bytes:
    with open_bounded(path) as file:
        return file.read(_START_BYTES)


def first_match(formats: Iterable[Format], start: bytes) -> Format | None:
    return next((known for known in formats if known.matches(start)), None)


def format_of(path: Path, formats: Iterable[Format]) -> Format | None:
    """None also if the file cannot be opened."""
    try:
        return first_match(formats, start_of(path))
    except UnreadableRecordingError:
        return None
