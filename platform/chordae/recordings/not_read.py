"""Formats that are known and not read, and the words for a file that no reader takes."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from chordae.recordings.file_format import XML, Format, first_match, format_of
from chordae.recordings.formats import FORMATS

_UNPACK = "unpack it"
_EXPORT_ECG = "export the ECG as DICOM, HL7 aECG or SCP-ECG"
_EXPORT_CINE = "export the cine as DICOM"
_CONVERT_STILL = "convert it to PNG"
_CONVERT_VIDEO = "convert it to MP4"
_SAVE_ARRAY = "save pictures as NIfTI, and an ECG as WFDB"
_NAME_THE_FILES = "name the files that it lists"
# Rows of eight numbers or more, with no header or one between spaces. Or a lead's samples in one long row.
_NUMBER = rb"[-+]?\d[\d.eE+-]*+[ \t,;]*+"
_ROWS, _LONG_ROW = rb"([^\t,;\n]*\n)?( *(%b){8,}+\r?\n){100}" % _NUMBER, rb"(\w+[ \t,;])?(%b){1000}" % _NUMBER


def _known(name: str, signature: bytes, way_out: str = "", marker: bytes = b"") -> Format:
    return Format(name, (), signature, marker=marker, way_out=way_out)


def _dicom(name: str, class_uid: bytes, way_out: str = "") -> Format:
    return _known(name, rb".{128}DICM.{0,256}1\.2\.840\.10008\." + class_uid.replace(b".", rb"\."), way_out)


_ecg_xml = partial(_known, signature=XML, way_out=_EXPORT_ECG)
NOT_READ = (
    _dicom("DICOMDIR", b"1.3.10", _NAME_THE_FILES),
    _dicom("DICOM structured report", b"5.1.4.1.1.88."),
    _dicom("DICOM presentation state", b"5.1.4.1.1.11."),
    _dicom("PDF in DICOM", b"5.1.4.1.1.104.1", "export an ECG as a waveform, not as a printout"),
    _dicom("DICOM raw data", b"5.1.4.1.1.66[\0\2]", _EXPORT_CINE),
    _known("PDF", rb"%PDF-", "export an ECG as a waveform, not as a printout"),
    _known("GE Kretz volume", rb"KRETZFILE 1\.0", _EXPORT_CINE),
    _known("ISHNE Holter", rb"ISHNE1\.0", "convert a stretch of it to WFDB or EDF"),
    _known("MFER", rb"@ MFR |@  MFER ", _EXPORT_ECG),
    _ecg_xml("GE Sapphire XML", marker=rb"urn:ge:sapphire"),
    _ecg_xml("Mortara ELI XML", marker=rb"<ECG\s[^>]*ACQUISITION_TIME"),
    _ecg_xml("Schiller SEMA XML", marker=rb"SchillerEDI"),
    _known(
        "Numbers with no row of leads' names",
        rb"(\xef\xbb\xbf)?(%b|%b)" % (_ROWS, _LONG_ROW),
        "give an ECG as CSV, with a named column for each lead",
    ),
    _known("MATLAB", rb"MATLAB \d\.\d MAT-file", _SAVE_ARRAY),
    _known("HDF5", rb"\x89HDF\r\n\x1a\n", _SAVE_ARRAY),
    _known("NumPy array", rb"\x93NUMPY", f"{_SAVE_ARRAY}, or name a row of EchoNext's as FILE.npy#12"),
    _known("HEIC or AVIF", rb"....ftyp(hei[cx]|mif1|avif)", _CONVERT_STILL),
    _known("JPEG 2000 outside DICOM", rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51", _CONVERT_STILL),
    _known("JPEG XL", rb"\0\0\0\x0cJXL |\xff\x0a", _CONVERT_STILL),
    _known("MXF", rb"\x06\x0e\x2b\x34\x02\x05\x01\x01", _CONVERT_VIDEO),
    _known("Shockwave Flash", rb"[FCZ]WS[\x01-\x1f]", _CONVERT_VIDEO),
    _known("Playlist", rb"(\xef\xbb\xbf)?(#EXTM3U|ffconcat version|\[playlist\])", _NAME_THE_FILES),
    _known("Playlist", XML, _NAME_THE_FILES, marker=rb"<(MPD|(?i:asx)|smil|playlist)[\s>]"),
    # Workbooks and other office files are ZIP archives too.
    _known("ZIP", rb"PK\x03\x04.{26}(?!\[Content_Types|_rels/|docProps/|xl/|word/|mimetype)", _UNPACK),
    _known("7z, RAR or tar", rb"7z\xbc\xaf\x27\x1c|Rar!\x1a\x07|.{257}ustar", _UNPACK),
    _known("Git LFS pointer", rb"version https://git-lfs", "fetch its content with `git lfs pull`"),
)


def not_read(start: bytes) -> str | None:
    """The cause, if the file with this start is of such a format."""
    found = first_match(NOT_READ, start)
    if not found:
        return None
    return f"a format that is not read: {found.name}" + f"; {found.way_out}" * bool(found.way_out)


def count_not_read(files: Iterable[Path]) -> list[str]:
    """A sentence for each such format among these files, with its count and the way out."""
    found = filter(None, (format_of(file, NOT_READ) for file in files))
    return [
        f"Not read: {name} ({count:,})" + f"; {way_out}" * bool(way_out) + "."
        for (name, way_out), count in sorted(Counter((each.name, each.way_out) for each in found).items())
    ]


def why_not(wanted: str, start: bytes) -> str:
    """Why the file with this start is not `wanted`, such as "an ECG".

    Call this and `not_read` only in the f-string of a `raise`. The store's keys leave that out, so a new
    name or a reader of another kind changes none.
    """
    if not start:
        return "empty file"
    if cause := not_read(start):
        return cause
    # Pictures come last, since their DICOM matches a waveform and a segmentation too.
    if found := first_match((known for part in reversed(FORMATS.values()) for known in part), start):
        return f"{found.name}, but not {wanted}"
    return "XML of no known ECG or annotation" if re.match(XML + rb"\0?[?!\w]", start) else "unknown format"
