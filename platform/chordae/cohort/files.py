"""Looks once at each file of a manifest: its hash, the facts of its kind, or why it cannot be read."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from chordae.core.console import progress
from chordae.core.hashing import file_hash
from chordae.core.threads import map_in_threads_once_slow
from chordae.recordings.files import examine, files_of
from chordae.recordings.reading import is_dicom
from chordae.recordings.recording import UnreadableRecordingError
from chordae.tables.frames import cells

_COLUMNS: dict[str, type | str] = {
    "exists": bool,
    "sha256": "str",
    "unreadable": "str",
    "frames": float,
    "repeats": float,
    "height": float,
    "width": float,
    "row_mm": float,
    "column_mm": float,
    "pixel_aspect": float,
    "seconds": float,
    "sampling_rate": float,
    "missing_samples": float,
    "format": "str",
    "device": "str",
    "orientation": "str",
}


def examine_files(paths: pd.Series, folder: Path) -> pd.DataFrame:
    facts = []
    with progress("Checking recordings", len(paths)) as advance:
        for fact in map_in_threads_once_slow(_examine, (folder / (path or "") for path in cells(paths))):
            facts.append(fact)
            advance()

    def column(name: str) -> Any:
        values, kind = [fact.get(name) for fact in facts], _COLUMNS[name]
        return pd.array(values, kind) if kind == "str" else np.array(values, kind)

    return pd.DataFrame({name: column(name) for name in _COLUMNS}, paths.index)


def _examine(path: Path) -> dict[str, object]:
    if not (files := files_of(path)):
        return {"exists": False}
    # What follows the last dot of a DICOM file's name may be part of its identifier.
    suffix = ".dcm" if is_dicom(files[0]) else files[0].suffix.lower()
    known: dict[str, object] = {"exists": True, "format": suffix}
    try:
        try:
            return known | examine(path)
        except UnreadableRecordingError as error:
            return known | {"sha256": file_hash(files[0]), "unreadable": str(error)}
    except OSError as error:
        return known | {"unreadable": error.strerror}
