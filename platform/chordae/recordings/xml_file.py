"""The one way in which an XML file is parsed: in the encoding that it declares, and with nothing fetched."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from chordae.recordings.recording import UnreadableRecordingError

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element  # lxml's elements have its interface

_ENTITIES = "XML that declares entities"


def read_xml(path: Path, max_bytes: int) -> "Element":
    """The root, with no namespace on any tag. Real exports name a DTD, which is accepted and never read."""
    from lxml import etree

    if path.stat().st_size > max_bytes:
        raise UnreadableRecordingError(f"too large: XML of more than {max_bytes // 2**20} MiB")
    with path.open("rb") as file:
        starts = etree.iterparse(
            file, ("start",), resolve_entities=False, remove_comments=True, remove_pis=True
        )
        try:
            for _, element in starts:
                if element.getparent() is None:
                    declarations = element.getroottree().docinfo.internalDTD
                    if declarations is not None and declarations.entities():
                        raise UnreadableRecordingError(_ENTITIES)
                element.tag = element.tag.rpartition("}")[2]
        except (etree.XMLSyntaxError, ValueError) as error:
            raise UnreadableRecordingError(_cause(error)) from error
    if next(starts.root.iter(etree.Entity), None) is not None:
        raise UnreadableRecordingError("XML with entities that it does not declare")
    return starts.root


def text_at(element: "Element", *places: str) -> str:
    """The text at the first of these paths that has any. A path may end in an attribute, as in `a/b@unit`."""
    for place in places:
        path, at, attribute = place.rpartition("@") if "@" in place.rpartition("]")[2] else (place, "", "")
        for found in element.iterfind(path or "."):
            if text := ((found.get(attribute) if at else found.text) or "").strip():
                return text
    return ""


def _cause(error: Exception) -> str:
    """libxml2's own message may quote the file, and so a patient's name."""
    if re.search("character encoding|Unsupported encoding", str(error)):
        return "XML that is damaged, or not in the encoding that it declares"
    return _ENTITIES if "amplification" in str(error) else "truncated or malformed XML"
