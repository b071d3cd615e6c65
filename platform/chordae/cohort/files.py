"""Looks once at each file of a manifest: its hash, its frames and pixels, or why it cannot be read."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd

from chordae.console import progress
from chordae.fingerprint import file_hash
from chordae.recordings.reading import UnreadableRecordingError, probe

_COLUMNS = {
    "exists": bool,
    "sha256": "str",
    "unreadable": "str",
    "frames": float,
    "height": float,
    "width": float,
    "format": "str",
}


def examine_files(paths: pd.Series, folder: Path) -> pd.DataFrame:
    facts = []
    with ThreadPoolExecutor() as pool, progress("Checking recordings", len(paths)) as advance:
        for fact in pool.map(_examine, (folder / path for path in paths.fillna(""))):
            facts.append(fact)
            advance()
    return pd.DataFrame(facts, index=paths.index, columns=list(_COLUMNS)).astype(_COLUMNS)


def _examine(path: Path) -> dict[str, object]:
    known: dict[str, object] = {"exists": True, "format": path.suffix.lower()}
    try:
        if not path.is_file():
            return {"exists": False}
        known["sha256"] = file_hash(path)
        facts = probe(path)
    except UnreadableRecordingError as error:
        return known | {"unreadable": str(error)}
    except OSError as error:
        return known | {"unreadable": error.strerror}
    return known | {"frames": facts.frames, "height": facts.height, "width": facts.width}
