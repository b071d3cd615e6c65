"""Formats that are known and not read, and the words for a file that a reader cannot take."""

from chordae.recordings.file_format import Format, first_match
from chordae.recordings.formats import ECGS, MASKS, PICTURES

NOT_READ = (
    Format(
        "XML that is no known ECG or annotation", (), rb"(\xef\xbb\xbf|\xff\xfe|\xfe\xff)?[\s\0]*<\0?[?!\w]"
    ),
)


def why_not(wanted: str, start: bytes) -> str:
    """Why the file with this start is not `wanted`, such as "an ECG".

    Call it only in the f-string of a `raise`, which the store's keys leave out, since it names every reader.
    """
    if not start:
        return "empty file"
    for formats, holds in ((MASKS, "an annotation"), (ECGS, "an ECG"), (PICTURES, "a video or a still")):
        if found := first_match(formats, start):
            return f"{holds} ({found.name}), not {wanted}"
    if found := first_match(NOT_READ, start):
        return f"{found.name}, which is not read" + f": {found.way_out}" * bool(found.way_out)
    return "unknown format"
