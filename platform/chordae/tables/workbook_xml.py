"""A streaming pass over a workbook's XML, before openpyxl reads it.

It measures what openpyxl would hold in memory, and finds what its streaming mode does not tell: hidden rows
and columns, merged cells, and formulas that were never calculated.
"""

from array import array
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from xml.parsers import expat
from zipfile import ZipFile

from defusedxml.ElementTree import fromstring
from openpyxl.packaging.relationship import get_dependents, get_rels_path
from openpyxl.utils import range_boundaries
from openpyxl.xml.constants import SHARED_STRINGS

from chordae.tables.limits import MAX_CELL_CHARACTERS, SHEET_COLUMNS, SHEET_ROWS, check_size, too_large

_BLOCK = 2**16
_LONGEST_TAG = 2**20
# openpyxl holds an object for each element of a row, of the styles, and of whatever follows the rows.
_MOST_ELEMENTS = 500_000
_READ_WHOLE = ("[content_types].xml", ".rels", "workbook.xml", "styles.xml", "theme1.xml")
_LARGEST_PART = 2**25
_STRING_OVERHEAD = 64  # bytes that Python takes beside a string's characters
_SMALLEST_SEEN = 0.3  # points of a row's height, or characters of a column's width
_YES = ("1", "true")


@dataclass
class Layout:
    """Rows and columns count from 1."""

    hidden_rows: list[int] = field(default_factory=list)  # by hand, by a filter or in a collapsed group
    hidden_columns: set[int] = field(default_factory=set)
    merged: list[tuple[int, int, int, int]] = field(default_factory=list)  # left, top, right, bottom
    last_row: int = 0
    text_bytes: int = 0
    uncalculated: tuple[int, str] | None = None  # the row and the name of the first such formula's cell


class WorkbookXml:
    def __init__(self, path: Path, archive: ZipFile) -> None:
        self._path, self._archive = path, archive
        check_size(path, unpacked_bytes=sum(member.file_size for member in archive.infolist()))
        for member in archive.infolist():
            name = member.filename.lower()
            if (name.endswith(_READ_WHOLE) or name.startswith("docprops/")) and (
                member.file_size > _LARGEST_PART or archive.read(member).count(b"<") > _MOST_ELEMENTS
            ):
                raise too_large(path, f"its part {member.filename} is far larger than a workbook needs")
        book = next(get_dependents(archive, "_rels/.rels").find(_relation("officeDocument")), None)
        if book is None:
            raise ValueError("it holds no workbook")
        parts = get_dependents(archive, get_rels_path(book.target))
        targets = {part.id: part.target for part in parts.find(_relation("worksheet"))}
        self.sheets = {
            sheet.attrib["name"]: targets[value]
            for sheet in fromstring(archive.read(book.target)).iterfind(".//{*}sheet")
            for key, value in sheet.attrib.items()
            if key.endswith("}id") and targets.get(value) in archive.namelist()
        }
        strings = _SharedStrings(path)
        for part in fromstring(archive.read("[Content_Types].xml")):
            if part.get("ContentType") == SHARED_STRINGS:
                self._scan(part.attrib["PartName"][1:], strings, until=lambda: False)
        self._string_lengths = strings.lengths

    def layout(self, title: str, rows: int = SHEET_ROWS) -> Layout:
        """Of at least the sheet's first `rows` rows."""
        sheet = _Sheet(self._path, self._string_lengths)
        self._scan(self.sheets[title], sheet, until=lambda: sheet.rows > rows)
        sheet.end_cell()
        return sheet.layout

    def _scan(self, part: str, reader: "_SharedStrings | _Sheet", until: Callable[[], bool]) -> None:
        parser = expat.ParserCreate()
        parser.StartElementHandler, parser.CharacterDataHandler = reader.start, reader.text
        parser.StartDoctypeDeclHandler = _refuse_entities
        parser.buffer_text = True
        with self._archive.open(part) as stream:
            while not until() and (block := stream.read(_BLOCK)):
                parser.Parse(block)
                reader.check()
                if stream.tell() - parser.CurrentByteIndex > _LONGEST_TAG:
                    raise ValueError("a tag never ends")


class _SharedStrings:
    """A cell holds only its text's number in this list, so a small sheet can repeat a long text at will."""

    def __init__(self, path: Path) -> None:
        self._path, self._bytes, self._elements = path, 0, 0
        self.lengths = array("q")

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self._elements += 1
        if tag.rpartition(":")[2] == "si":
            self.lengths.append(0)
            self._elements = 0

    def text(self, data: str) -> None:
        self._bytes += len(data)
        if self.lengths:
            self.lengths[-1] += len(data)

    def check(self) -> None:
        _check_element(self._path, self.lengths[-1] if self.lengths else 0, self._elements)
        check_size(self._path, unpacked_bytes=self._bytes + _STRING_OVERHEAD * len(self.lengths))


class _Sheet:
    def __init__(self, path: Path, string_lengths: Sequence[int]) -> None:
        self._path, self._string_lengths = path, string_lengths
        self.layout, self.rows = Layout(), 0
        self._cells = self._elements = self._characters = 0  # in the sheet, the row and the cell
        self._tag, self._cell = "", dict[str, str]()
        self._awaited: tuple[int, str] | None = None  # a formula whose result has not come yet

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self._tag = tag = tag.rpartition(":")[2]
        self._elements += 1
        if tag == "c":
            self._cells += 1
            self._cell, self._characters = attributes, 0
            if self._awaited:
                self.end_cell()
        elif tag == "row":
            self.rows += 1
            self._elements = 0
            self.layout.last_row = int(float(attributes.get("r", self.layout.last_row + 1)))
            if _is_hidden(attributes, size="ht"):
                self.layout.hidden_rows.append(self.layout.last_row)
        elif tag == "f" and self._cell.get("t", "n") == "n":
            self._awaited = self.layout.last_row, self._cell.get("r", "a cell")
        elif tag == "col" and _is_hidden(attributes, size="width"):
            first, last = int(attributes["min"]), min(int(attributes["max"]), SHEET_COLUMNS)
            self.layout.hidden_columns.update(range(max(first, 1), last + 1))
        elif tag == "mergeCell":
            left, top, right, bottom = range_boundaries(attributes["ref"])
            self.layout.merged.append((left or 1, top or 1, right or SHEET_COLUMNS, bottom or SHEET_ROWS))

    def text(self, data: str) -> None:
        self._characters += len(data)
        self.layout.text_bytes += len(data)
        if self._tag == "v" and not data.isspace():
            self._awaited = None
            if self._cell.get("t") == "s":
                self.layout.text_bytes += self._string_lengths[int(data)]

    def check(self) -> None:
        if max(self.rows, self.layout.last_row) > SHEET_ROWS:
            raise ValueError("it has more rows than a worksheet can")
        _check_element(self._path, self._characters, max(self._elements, len(self.layout.merged)))
        check_size(self._path, unpacked_bytes=self.layout.text_bytes, cells=self._cells)

    def end_cell(self) -> None:
        self.layout.uncalculated, self._awaited = self.layout.uncalculated or self._awaited, None


def _check_element(path: Path, characters: int, elements: int) -> None:
    if characters > MAX_CELL_CHARACTERS:
        raise too_large(path, f"a cell has over {MAX_CELL_CHARACTERS:,} characters")
    if elements > _MOST_ELEMENTS:
        raise too_large(path, f"it has over {_MOST_ELEMENTS:,} merged ranges, links or parts of one row")


def _is_hidden(attributes: dict[str, str], size: str) -> bool:
    return attributes.get("hidden") in _YES or float(attributes.get(size, 1)) < _SMALLEST_SEEN


def _relation(kind: str) -> str:
    return f"http://schemas.openxmlformats.org/officeDocument/2006/relationships/{kind}"


def _refuse_entities(*declaration: object) -> None:
    raise ValueError("it declares a document type")
