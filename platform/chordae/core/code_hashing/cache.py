"""Keeps what was worked out from the source until that changes, so that a run with nothing to do is quick."""

import json
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from chordae.core.code_hashing.modules import FILES_READ, hash_if_present
from chordae.core.files import write_json
from chordae.core.hashing import text_hash


def until_code_changes(record: Path, key: str, compute: Callable[[], Any]) -> Any:
    """`compute` gives JSON from `key`, its own module, and the source and versions that it reads."""
    with suppress(OSError, ValueError, LookupError, TypeError):  # absent or damaged
        kept = json.loads(record.read_bytes())
        if kept["state"] == _state(key, {file: hash_if_present(Path(file)) for file in kept["files"]}):
            return kept["value"]
    value = compute()
    reader = [*Path(__file__).parent.glob("*.py"), Path(compute.__code__.co_filename)]
    files = {str(file): hash_if_present(file) for file in reader} | FILES_READ
    write_json(record, {"state": _state(key, files), "files": list(files), "value": value})
    return value


def _state(key: str, hashes: dict[str, str | None]) -> str:
    """The names in a folder show a new module or template, and in the path a library's version too."""
    # Some libraries add a folder of their own to the path as they are imported.
    path = [folder for folder in sys.path if not Path(folder, "..", "__init__.py").exists()]
    folders = [*path, *dict.fromkeys(map(os.path.dirname, hashes))]
    return text_hash(repr([key, hashes, {folder: _names_in(Path(folder)) for folder in folders}]))


def _names_in(folder: Path) -> list[str]:
    return sorted(path.name for path in folder.glob("*") if path.name != "__pycache__")
