"""What `predict` accepts, as a manifest."""

from pathlib import Path, PurePosixPath

import pandas as pd

from chordae.cohort.dicom_tags import read_tags
from chordae.cohort.folders import patient_in_name, scan_folder, view_and_phase
from chordae.cohort.manifest import manifests_in, read_manifest
from chordae.core.errors import first_few
from chordae.recordings.ecg.wfdb_header import header_of
from chordae.recordings.file_format import format_of
from chordae.recordings.files import RECORDING_SUFFIXES, looks_like_recording, without_gz
from chordae.recordings.not_read import NOT_READ, count_not_read
from chordae.tables.formats import SUFFIXES
from chordae.tables.table import Table


def manifest_for(source: Path | Table) -> tuple[Table, Path, list[str]]:
    """The manifest, the folder that its paths start from, and notes on what was passed over."""
    if isinstance(source, Path) and _is_one_recording(source):
        name, tags = PurePosixPath(source.name), read_tags(source)
        row = {
            "patient_id": (tags and tags.patient) or patient_in_name(name) or without_gz(source).stem,
            **view_and_phase(name, tags),
            "path": source.name,
        }
        return Table(source, pd.DataFrame([row], index=[1], dtype="str")), source.parent, []
    if isinstance(source, Path) and source.is_dir() and not manifests_in(source):
        scan = scan_folder(source)
        notes = [f"Skipped what is not a recording: {first_few(scan.skipped)}."] if scan.skipped else []
        notes += count_not_read(source / path for path in scan.skipped)
        rows = scan.recordings.set_axis(scan.recordings.index + 1)
        rows, warnings = with_damaged_files_assigned(rows, rows["path"].str.rpartition("/")[0], source)
        return Table(source, rows), source, notes + warnings
    # A row with a bad identifier is left unscored, and stops no other.
    table = read_manifest(source, check_keys=False)
    return table, table.path.parent, []


def with_damaged_files_assigned(
    rows: pd.DataFrame, groups: pd.Series, folder: Path
) -> tuple[pd.DataFrame, list[str]]:
    """A DICOM file too damaged to say whose it is joins its group's ultrasound, if that is one patient's.

    Otherwise the rest of its examination would pass for the whole. Also gives notes on those left over.
    """
    if "exam_id" not in rows:
        return rows, []
    if (untagged := rows["path"][rows["exam_id"] == rows["patient_id"]]).empty:
        return rows, []
    damaged = untagged.index[[_is_damaged_without_patient(folder / path) for path in untagged]]
    rows, unassigned = rows.copy(), []
    for group in groups[damaged].unique():
        beside, files = (
            rows[groups == group].drop(damaged, errors="ignore"),
            damaged[groups[damaged] == group],
        )
        cines = beside.loc[[_is_ultrasound(folder / path) for path in beside["path"]]]
        if cines["patient_id"].nunique() == 1:
            exam = cines["exam_id"].iloc[0] if cines["exam_id"].nunique() == 1 else None
            rows.loc[files, ["patient_id", "exam_id"]] = cines["patient_id"].iloc[0], exam
        elif len(cines):
            unassigned += list(rows["path"][files])
    note = f"warning: any examination in their folder may lack these damaged files: {first_few(unassigned)}."
    return rows, [note] if unassigned else []


def _is_one_recording(path: Path) -> bool:
    suffix = without_gz(path).suffix.lower()
    if suffix in SUFFIXES:  # a manifest, unless it is a table of an ECG's samples
        return path.is_file() and looks_like_recording(path)
    return not path.is_dir() and bool(
        suffix in RECORDING_SUFFIXES
        or header_of(path)
        or looks_like_recording(path)
        or format_of(path, NOT_READ)
    )


def _is_damaged_without_patient(path: Path) -> bool:
    tags = read_tags(path)
    return tags.kind == "damaged" and not tags.patient if tags else path.suffix.lower() == ".dcm"


def _is_ultrasound(path: Path) -> bool:
    tags = read_tags(path)
    return bool(tags and tags.patient and tags.kind == "ultrasound")
