"""A backup of what nothing can rebuild: the scoring log, and the patients of each recalibration."""

import json
import os
import zipfile
import zlib
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from chordae.core.errors import InputError, require_format
from chordae.core.privacy import make_private_folder
from chordae.core.workspace import Workspace
from chordae.operations.drift.scoring_log import ScoringLog
from chordae.report.formatting import count
from chordae_store import unfinished

FORMAT = 1
_DESCRIPTION, _LOG, _PATIENT_SETS = "backup.json", "scoring-log.db", "recalibrations"


def back_up(workspace: Workspace, file: Path) -> str:
    """Safe while a server is logging. Returns what it holds, in words."""
    if file.exists():
        raise InputError(f"{file} exists, and may be the only copy of an earlier log. Name a new file.")
    patient_sets = sorted(workspace.recalibrations.glob("*.json"))
    workspace.state.mkdir(exist_ok=True)
    with TemporaryDirectory(dir=workspace.state) as scratch, unfinished.writing(file, file.parent) as draft:
        os.fchmod(draft.fileno(), 0o600)
        rows = ScoringLog.of(workspace).copy_to(copy := Path(scratch, _LOG))
        with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
            archive.writestr(_DESCRIPTION, json.dumps({"format": FORMAT}))
            archive.write(copy, _LOG)
            for path in patient_sets:
                archive.write(path, f"{_PATIENT_SETS}/{path.name}")
    return _in_words(rows, len(patient_sets))


def restore_from(workspace: Workspace, file: Path) -> str:
    """Doing it twice adds nothing. Returns what was added, in words."""
    workspace.state.mkdir(exist_ok=True)
    with TemporaryDirectory(dir=workspace.state) as scratch:
        try:
            with zipfile.ZipFile(file) as archive:
                require_format(json.loads(archive.read(_DESCRIPTION))["format"], FORMAT, file)
                log = ScoringLog(Path(archive.extract(_LOG, scratch)))
                saved = (name for name in archive.namelist() if name.startswith(f"{_PATIENT_SETS}/"))
                patient_sets = {PurePosixPath(name).name: archive.read(name) for name in saved}
        except (zipfile.BadZipFile, zlib.error, KeyError, ValueError):
            raise InputError(f"{file} is damaged, or `chordae backup` did not write it.") from None
        rows = ScoringLog.of(workspace).merge(log)
    added = 0
    make_private_folder(workspace.recalibrations)
    for name, content in patient_sets.items():
        if not (path := workspace.recalibrations / name).exists() or path.read_bytes() != content:
            with unfinished.writing(path, path.parent) as draft:
                draft.write(content)
            added += 1
    return _in_words(rows, added)


def _in_words(rows: int, patient_sets: int) -> str:
    return f"{count(rows, 'row')} of the scoring log and {count(patient_sets, 'recalibration')}"
