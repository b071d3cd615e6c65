"""Finds MIMIC's tables among PhysioNet's downloads, however their folders are named and nested."""

import os
import re
from pathlib import Path

from chordae.core.errors import InputError

REQUIRED = {
    "record_list": "MIMIC-IV-ECG",
    "machine_measurements": "MIMIC-IV-ECG",
    "structured_measurement": "MIMIC-IV-ECHO",
    "patients": "MIMIC-IV",
}
ENCOUNTERS = ("admissions", "icustays", "edstays")
SYNTHETIC_MARK = "SYNTHETIC.txt"  # a file that lies beside invented tables
_TABLE = re.compile(r"(?P<name>.+?)\.csv(\.gz)?")
_PATIENTS_FOLDER = re.compile(r"p\d+")  # these hold over a million files, and no table


def find_tables(folder: Path) -> dict[str, Path]:
    if not folder.is_dir():
        raise InputError(f"{folder}: the folder does not exist.")
    found: dict[str, Path] = {}
    for parent, folders, files in os.walk(folder, followlinks=True):
        folders[:] = sorted(
            name for name in folders if not _PATIENTS_FOLDER.fullmatch(name) and name[0] != "."
        )
        for file in sorted(files):
            parts, path = _TABLE.fullmatch(file.lower().replace("-", "_")), Path(parent, file)
            if not parts or (name := parts["name"]) not in (*REQUIRED, *ENCOUNTERS):
                continue
            # A table that was unpacked beside its archive is the same table.
            if found.setdefault(name, path).parent.resolve() != path.parent.resolve():
                raise InputError(f"{found[name]} and {path} are both the table {name}. Keep one release.")
    if absent := [f"{name}.csv of {project}" for name, project in REQUIRED.items() if name not in found]:
        raise InputError(f"{folder}: there is no {', '.join(absent)}. Put the downloads under one folder.")
    return found
