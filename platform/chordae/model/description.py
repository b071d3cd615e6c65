"""A saved model's `model.json`. Reading it needs no torch."""

import json
from pathlib import Path
from typing import Any

from chordae.errors import InputError, require_format

FORMAT = 1
FILE = "model.json"


def read_description(folder: Path) -> dict[str, Any]:
    """A migration belongs here, and in memory alone: the files' hashes name versions and their logs."""
    if not (folder / FILE).is_file():
        raise InputError(f"{folder} is not a chordae model: it has no {FILE}.")
    saved = json.loads((folder / FILE).read_bytes())
    require_format(saved["format"], FORMAT, "the model")
    return saved


def write_description(folder: Path, description: dict[str, Any]) -> None:
    (folder / FILE).write_text(json.dumps({"format": FORMAT} | description, indent=1))
