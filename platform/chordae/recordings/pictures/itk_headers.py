"""What ITK is told about a MetaImage or NRRD file.

ITK would follow a header to any path, so it never sees the file's own. It gets the fields that describe the
pixels, and a link to them. They must lie in the file itself, or beside it.
"""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from chordae.recordings.recording import UnreadableRecordingError

LINK = "pixels"
_MAX_HEADER_BYTES = 2**24  # a tracked sequence has several lines a frame
_NRRD_DOMAINS = ("domain", "space", "time", "none", "???")  # the other kinds of axis lie within a pixel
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
    # MetaIO reads values into fixed buffers, and prints what it cannot parse.
    if not 0 < axes <= 5 or not re.fullmatch(r"MET_[A-Z_]{1,20}", fields["ElementType"]):
        raise ValueError("no picture has such axes or such a type")

    def is_true(key: str, default: str = "False") -> bool:
        return fields.get(key, default).lower().startswith(("t", "1"))

    def numbers(key: str, count: int, usual: float) -> str:
        stated = [*map(float, fields.get(key, "").split()), *[usual] * count]
        return " ".join(str(number if math.isfinite(number) else 0) for number in stated[:count])

    def text(stated: dict[str, object]) -> str:
        return "".join(f"{key} = {value}\n" for key, value in (stated | {"ElementDataFile": LINK}).items())

    is_compressed, is_binary = is_true("CompressedData"), is_true("BinaryData", "True")
    if is_compressed and not is_binary:
        raise ValueError("text is never compressed")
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
    counts = {"TransformMatrix": axes**2, "Offset": axes, "Position": axes, "Origin": axes}
    geometry = {key: numbers(key, count, 0) for key, count in counts.items() if key in fields}
    geometry["ElementSpacing"] = numbers("ElementSpacing", axes, 1)  # time often has none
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
    fields = _fit_for_itk(fields)

    def text(*names: str) -> str:
        stated = [f"{name}: {value}" for name in names if (value := fields.get(name.replace(" ", "")))]
        skip = skipped + int(fields.get("lineskip", 0))
        return "\n".join(["NRRD0005", *stated, f"line skip: {skip}", f"data file: {LINK}", ""])

    texts, is_placed = (
        (text(*_NRRD_LAYOUT), text(*_NRRD_LAYOUT, *_NRRD_GEOMETRY)),
        "spacedirections" in fields,
    )
    is_compressed, is_text = encoding in ("gz", "gzip"), encoding in ("ascii", "text", "txt")
    return ItkHeader("NrrdImageIO", pairs | fields, *texts, is_placed, pixels, offset, is_compressed, is_text)


def _fit_for_itk(fields: dict[str, str]) -> dict[str, str]:
    """ITK wants one axis for each dimension of the space. A slice, or frames in time, keep only a spacing."""
    space = int(fields.get("spacedimension", 3 if "space" in fields else 0))
    kinds = fields.get("kinds", "").lower().split() or ["domain"] * min(int(fields["dimension"]), 16)
    domains = [axis for axis, kind in enumerate(kinds) if kind in _NRRD_DOMAINS]
    if space in (0, len(domains)):
        return fields
    kept = {name: value for name, value in fields.items() if not name.startswith("space") or "units" in name}
    steps = [
        math.hypot(*map(float, vector.split(","))) if vector else math.nan
        for vector in re.findall(r"\((.*?)\)|none", fields.get("spacedirections", ""))
    ]
    if any(math.isnan(step) for axis, step in enumerate(steps) if axis in domains[:2]):
        raise UnreadableRecordingError("NRRD whose first two axes are not across and down")
    return kept | ({"spacings": " ".join(map(str, steps))} if steps else {})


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
