"""How a format of recordings is declared and recognised, for pictures and ECGs alike."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

Opener = TypeVar("Opener")
_MARKER_BYTES = 2**16  # an XML export may hold its whole DTD before the first element


@dataclass(frozen=True)
class Format(Generic[Opener]):
    name: str  # in messages
    suffixes: tuple[str, ...]  # in lower case. By these a folder's recordings are found
    signature: bytes | None  # a regular expression over the start of the file, which chooses the opener
    open: Opener
    marker: bytes = b""  # text near the start, where other files have the same suffix, as with XML

    def matches(self, start: bytes) -> bool:
        return bool(self.signature and re.match(self.signature, start, re.DOTALL))

    def has_marker(self, path: Path) -> bool:
        if not self.marker:
            return True
        with path.open("rb") as file:
            return self.marker in file.read(_MARKER_BYTES)


def any_of(formats: Iterable[Format]) -> str:
    *names, last = (known.name for known in formats)
    return f"{', '.join(names)} or {last}"
