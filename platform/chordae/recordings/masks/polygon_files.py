"""Parses a file of COCO, CVAT or labelme."""

import json
from pathlib import Path

from chordae.recordings.masks.coco import parse_coco
from chordae.recordings.masks.cvat import parse_cvat
from chordae.recordings.masks.drawings import PolygonFile, damage_as
from chordae.recordings.masks.labelme import parse_labelme
from chordae.recordings.recording import UnreadableRecordingError
from chordae.recordings.xml_file import read_xml

MAX_POLYGON_BYTES = 2**28


def read_polygon_file(path: Path) -> PolygonFile:
    with path.open("rb") as file:
        is_xml = file.read(256).lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"<")
    return _read_xml(path) if is_xml else _read_json(path)


def _read_xml(path: Path) -> PolygonFile:
    root = read_xml(path, MAX_POLYGON_BYTES)
    if root.tag != "annotations":
        raise UnreadableRecordingError("XML that is not CVAT's")
    with damage_as("a malformed CVAT file"):
        return parse_cvat(root)


def _read_json(path: Path) -> PolygonFile:
    if path.stat().st_size > MAX_POLYGON_BYTES:
        raise UnreadableRecordingError(f"too large: JSON of more than {MAX_POLYGON_BYTES // 2**20} MiB")
    try:
        content = json.loads(path.read_bytes())
    except UnicodeDecodeError as error:
        raise UnreadableRecordingError("JSON that is damaged, or is not in UTF-8") from error
    except (ValueError, RecursionError) as error:
        raise UnreadableRecordingError("truncated or malformed JSON") from error
    for tool, key, parse in (("labelme", "shapes", parse_labelme), ("COCO", "images", parse_coco)):
        if isinstance(content, dict) and key in content:
            with damage_as(f"a malformed {tool} file"):
                return parse(content)
    raise UnreadableRecordingError("JSON that is neither COCO's nor labelme's")
