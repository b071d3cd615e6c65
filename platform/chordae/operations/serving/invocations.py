"""MLflow's JSON for `/invocations`: a row a file. Its own parser quotes a request that it refuses."""

import base64
import io
import json
from contextlib import suppress
from typing import Any

from chordae.operations.serving.errors import bad_request
from chordae.operations.serving.uploads import Upload

_TEXT = ("name", "content", "patient_id", "exam_id")


def uploads_in(body: bytes) -> list[Upload]:
    rows = _rows_in(body)
    if not rows or not all(isinstance(row, dict) and {"name", "content"} <= row.keys() for row in rows):
        raise bad_request(
            "send dataframe_records, each with a file's `name` and its `content` in base64. No path is "
            "opened."
        )
    return [_upload(row) for row in rows]


def _rows_in(body: bytes) -> list[Any]:
    try:
        request = json.loads(body, parse_constant=lambda _: None)  # pandas writes NaN for a missing value
    except (ValueError, RecursionError):
        raise bad_request("the body is not valid JSON.") from None
    match request:
        case {"dataframe_records": list(rows)}:
            return rows
        case {"dataframe_split": {"columns": list(columns), "data": list(rows)}}:
            with suppress(TypeError, ValueError):
                if len(set(columns)) == len(columns):
                    return [dict(zip(columns, row, strict=True)) for row in rows]
    return []


def _upload(row: dict[Any, Any]) -> Upload:
    if not all(isinstance(row.get(key), str | None) for key in _TEXT):
        raise bad_request("name, content, patient_id and exam_id must be strings.")
    fields = {str(key): "" if value is None else str(value) for key, value in row.items()}
    name, encoded = fields.pop("name"), fields.pop("content")
    try:
        return Upload(name, io.BytesIO(base64.b64decode("".join(encoded.split()), validate=True)), fields)
    except ValueError:
        return Upload(name, None, fields)
