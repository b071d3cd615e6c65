"""What ITK is told about a MetaImage or NRRD file.

ITK would follow a header to any path, so it never sees the file's own. It gets the fields that describe the
pixels, and a link to them. They must lie in the file itself, or beside it.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from chordae.recordings.recording import UnreadableRecordingError

LINK = "pixels"
_MAX_HEADER_BYTES = 2**24  # a tracked sequence has several lines a frame
_METAIMAGE_VALUE = re.compile(r"[\w.+\- \t]{1,400}", re.ASCII)  # MetaIO reads values into fixed buffers
_NRRD_LAYOUT = ("type", "dimension", "sizes", "kinds", "encoding", "endian", "byte skip")
_NRRD_GEOMETRY = ("space", "space dimension", "space directions", "space origin", "spacings")


@dataclass(frozen=True)
class ItkHeader:
    image_io: str
    fields: dict[str, str]  # all that the file states
    bare: str  # for ITK, which refuses to read pixels whose stated spacing or directions are zeros
    with_geometry: str
    is_placed: bool  # whether it states the directions of its axes
    pixels: Path
    offset: int
    is_compressed: bool
    is_text: bool


def metaimage_files(path: Path) -> list[Path]:
    return _pixel_files(path, metaimage_header)


def nrrd_files(path: Path) -> list[Path]:
    return _pixel_files(path, nrrd_header)


def metaimage_header(file: BinaryIO) -> ItkHeader:
    lines = _lines(file, lambda line: line.partition("=")[0].strip() == "ElementDataFile")
    fields = {key.strip(): value.strip() for key, _, value in (line.partition("=") for line in lines)}
    pixels, offset = Path(file.name), file.tell()
    if (name := fields["ElementDataFile"]).upper() != "LOCAL":
        pixels, offset = _beside(file, name, "MetaImage", (".raw", ".zraw")), 0
    skipped = int(fields.get("HeaderSize", 0))  # -1 says that the pixels end the file
    offset, axes = max(offset, skipped), len(fields["DimSize"].split())
    if not 0 < axes <= 5:
        raise ValueError("no picture has that many axes")

    def is_true(key: str, default: str = "False") -> bool:
        return fields.get(key, default).lower().startswith(("t", "1"))

    def text(stated: dict[str, object]) -> str:
        if not all(_METAIMAGE_VALUE.fullmatch(str(value)) for value in stated.values()):
            raise ValueError("an impossible value")
        return "".join(f"{key} = {value}\n" for key, value in (stated | {"ElementDataFile": LINK}).items())

    is_compressed, is_binary = is_true("CompressedData"), is_true("BinaryData", "True")
    layout = {
        "NDims": axes,
        "DimSize": " ".join(str(int(size)) for size in fields["DimSize"].split()),
        "ElementType": fields["ElementType"],
        "ElementNumberOfChannels": int(fields.get("ElementNumberOfChannels", 1)),
        "BinaryData": is_binary,
        "BinaryDataByteOrderMSB": is_true("BinaryDataByteOrderMSB", fields.get("ElementByteOrderMSB", "")),
        "CompressedData": is_compressed,
        "CompressedDataSize": pixels.stat().st_size - offset,  # if it is wrong, ITK gives zeros and no error
        "HeaderSize": skipped if skipped < 0 and not is_compressed else offset,
    }
    geometry = {
        key: fields[key] for key in ("TransformMatrix", "Offset", "Position", "Origin") if key in fields
    }
    geometry["ElementSpacing"] = fields.get("ElementSpacing", "") + " 1" * axes  # time often has none
    texts, is_placed = (text(layout), text(layout | geometry)), "TransformMatrix" in fields
    return ItkHeader("MetaImageIO", fields, *texts, is_placed, pixels, offset, is_compressed, not is_binary)


def nrrd_header(file: BinaryIO) -> ItkHeader:
    """A field's name is given in lower case and without spaces, since NRRD allows either spelling."""
    lines, fields, pairs = _lines(file, lambda line: not line), {}, {}
    for line in lines:
        if found := re.fullmatch(r"([^#].*?)(: |:=)(.*)", line):
            if found[2] == ":=":
                pairs[found[1]] = found[3]
            else:
                fields[found[1].lower().replace(" ", "")] = found[3].strip()
    pixels, offset, skipped = Path(file.name), file.tell(), len(lines)
    if "datafile" in fields:
        name = fields["datafile"].removeprefix("./")
        pixels, offset, skipped = _beside(file, name, "NRRD", (".raw", ".raw.gz")), 0, 0
    encoding = fields["encoding"].lower()
    if encoding in ("bz2", "bzip2"):
        raise UnreadableRecordingError("NRRD compression that is not supported (bzip2)")
    if fields["dimension"] == "2" and "space" in fields:
        raise UnreadableRecordingError("NRRD with two axes in a space of three, which ITK does not read")

    def text(*names: str) -> str:
        stated = [f"{name}: {value}" for name in names if (value := fields.get(name.replace(" ", "")))]
        skip = skipped + int(fields.get("lineskip", 0))
        return "\n".join(["NRRD0005", *stated, f"line skip: {skip}", f"data file: {LINK}", ""])

    texts, is_placed = (
        (text(*_NRRD_LAYOUT), text(*_NRRD_LAYOUT, *_NRRD_GEOMETRY)),
        "spacedirections" in fields,
    )
    is_compressed = encoding in ("gz", "gzip")
    is_text = not is_compressed and encoding != "raw"
    return ItkHeader("NrrdImageIO", pairs | fields, *texts, is_placed, pixels, offset, is_compressed, is_text)


def _pixel_files(path: Path, read_header: Callable[[BinaryIO], ItkHeader]) -> list[Path]:
    """The other file of a header that does not hold its own pixels."""
    with suppress(OSError, ValueError, KeyError, UnreadableRecordingError), path.open("rb") as file:
        return list({read_header(file).pixels} - {path})
    return []


def _lines(file: BinaryIO, is_last: Callable[[str], bool]) -> list[str]:
    """Leaves the file just after the header."""
    file.seek(0)
    lines: list[str] = []
    while not (lines and is_last(lines[-1])) and (line := file.readline(_MAX_HEADER_BYTES)):
        lines.append(line.decode(errors="replace").rstrip("\r\n"))
        if file.tell() >= _MAX_HEADER_BYTES or len(lines) > 2**20 or "\r" in lines[-1]:
            raise ValueError("not a header of lines")
    return lines


def _beside(file: BinaryIO, name: str, kind: str, suffixes: tuple[str, ...]) -> Path:
    if re.search(r"[/\\\0]", name) or not name.lower().endswith(suffixes):
        raise UnreadableRecordingError(
            f"{kind} whose pixels are not a {' or '.join(suffixes)} file beside it"
        )
    if not (pixels := Path(file.name).with_name(name)).is_file():
        raise UnreadableRecordingError(f"{kind} whose file of pixels is missing")
    return pixels
