"""Builds a manifest by joining a folder of recordings to a table of labels."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

import pandas as pd

from chordae.cohort.dicom_tags import KEY_TAGS
from chordae.cohort.folders import (
    find_recordings,
    infer_patients,
    masks_left_out,
    patient_in_name,
    view_in_name,
)
from chordae.cohort.manifest import paths_from
from chordae.cohort.path_matching import canonical_key, keys_from_paths, loose_key
from chordae.cohort.reader_agreement import consensus_labels
from chordae.cohort.tag_matching import columns_from_tags, keys_from_tags, with_ecgs_tagged
from chordae.core.errors import InputError, first_few
from chordae.tables.identifiers import refuse_rounded
from chordae.tables.reading import read_table
from chordae.tables.rewriting import with_unambiguous_numbers
from chordae.tables.table import Table

_LAYOUTS = "Name the files <patient>_<VIEW>[_<n>], give each patient a folder, or list the files' names."


@dataclass(frozen=True)
class Joined:
    manifest: pd.DataFrame
    matched_by: str
    recordings_without_row: list[str]
    rows_without_recording: list[str]
    hints: list[str]
    not_recordings: list[PurePosixPath]
    masks: list[str]
    remarks: list[str]


def join_labels(
    folder: Path,
    labels: Path | Table,
    key: str,
    out: Path | None,
    source: str | None = None,
    readers: Sequence[str] = (),
    consensus: str = "diagnosis",
) -> Joined:
    """The column `key` holds each row's patient, study or file. Paths start from `out`, or else from here."""
    table = read_table(labels, required=(key,))
    refuse_rounded(table, key)
    table = _one_row_a_key(table, key)
    remarks = []
    if readers:
        table, agreement = consensus_labels(table, readers, consensus)
        remarks.append(agreement)
    tags, others = find_recordings(folder)
    paths = list(tags)
    base = paths_from(out, folder, inputs=(table.path, *(folder / path for path in paths)))

    row_of = {canonical_key(cell): row for row, cell in table.text(key).dropna().items()}
    if not row_of:
        raise InputError(f"{table.path}: the column {key!r} is empty.")
    match = keys_from_tags(tags, row_of, key, source) or keys_from_paths(folder, paths, row_of, source)
    if match.source == "patient" or not any(found in row_of for found in match.keys):
        in_dicom, tags = tags, with_ecgs_tagged(folder, tags)
        if tags != in_dicom and (stated := keys_from_tags(tags, row_of, key, source)):
            match = replace(stated, description="the patient that each file names")
    rows = {path: row_of[found] for path, found in zip(paths, match.keys, strict=True) if found in row_of}
    hints = _hints([found for found in match.keys if found and found not in row_of], row_of)
    if not rows:
        raise InputError(
            f"{table.path}: no value of {key!r} ({first_few(row_of, 3)}) matches a recording in {folder} "
            f"({first_few(paths, 3)}). {hints[0] if hints else _LAYOUTS}"
        )

    matched = replace(table, frame=with_unambiguous_numbers(table, key).loc[list(rows.values())])
    per_file = match.source == "file"
    added: dict[str, Sequence[str | None]] = {"patient_id": [], "path": [str(base / path) for path in rows]}
    if match.source in KEY_TAGS:
        added |= columns_from_tags(
            matched, key, [found for path in rows if (found := tags[path])], match.source
        )
        if shared := int((pd.Series(added["exam_id"]).groupby(list(rows.values())).nunique() > 1).sum()):
            remarks.append(
                f"Rows whose labels went to several studies: {shared:,}. Check that they hold for each."
            )
    else:
        added["patient_id"] = _patients(matched, key, folder, list(rows), per_file)
        added["view"] = _views(matched, list(rows), per_file)
    if (column := table.find("path")) and column != key:
        raise InputError(
            f"{table.path}: the manifest has a column 'path' of its own. Rename {column!r}, or match on it."
        )
    replaced = [table.find(name) for name in added] + [None if per_file or table.find("patient_id") else key]
    rest = matched.frame[[column for column in table.columns if column not in replaced]]
    manifest = (
        pd.DataFrame(added, dtype="str").dropna(axis="columns", how="all").join(rest.reset_index(drop=True))
    )

    unused = table.text(key).drop(list(set(rows.values()))).fillna("(empty)")
    masks = set(masks_left_out(folder, paths, others))
    return Joined(
        manifest,
        match.description,
        recordings_without_row=[str(path) for path in paths if path not in rows],
        rows_without_recording=[f"row {row}: {cell}" for row, cell in unused.items()],
        hints=hints,
        masks=[str(path) for path in others if path in masks],
        remarks=remarks,
        not_recordings=[
            path
            for path in others
            if path not in masks
            and (folder / path).resolve() not in (table.path.resolve(), out and out.resolve())
        ],
    )


def _one_row_a_key(table: Table, key: str) -> Table:
    keys = table.text(key).map(canonical_key, na_action="ignore")
    copies = table.frame.assign(**{key: keys}).duplicated() & keys.notna()
    distinct = keys[~copies].dropna()
    conflicts = distinct.duplicated(keep=False)
    if conflicts.any():
        rows = table.frame[keys == distinct[conflicts].iloc[0]].drop(columns=key)
        differing = first_few(repr(column) for column in rows if rows[column].nunique(dropna=False) > 1)
        table.refuse(conflicts, key, f"rows with the same key disagree, the first in {differing}")
    return replace(table, frame=table.frame[~copies])


def _hints(unmatched: list[str], row_of: dict[str, int]) -> list[str]:
    near = {loose_key(key): key for key in row_of}
    return [
        f"{found!r} resembles {key!r} in row {row_of[key]}, but identifiers must match exactly."
        for found in dict.fromkeys(unmatched)
        if (key := near.get(loose_key(found)))
    ]


def _patients(
    matched: Table, key: str, folder: Path, paths: list[PurePosixPath], per_file: bool
) -> list[str]:
    """The table's own patient_id comes first: the key may name one of a patient's examinations."""
    if matched.find("patient_id"):
        matched.refuse(matched.text("patient_id").isna(), "patient_id", "the patient is not named")
        return matched.text("patient_id").tolist()
    if not per_file:
        return matched.text(key).tolist()
    if all(map(patient_in_name, paths)):
        with suppress(InputError):
            return infer_patients(folder, paths)
    # Taking each file for a patient would let one patient's recordings fall into different splits.
    raise InputError(
        f"{matched.path}: add a column 'patient_id'; the paths do not settle whose files they are."
    )


def _views(matched: Table, paths: list[PurePosixPath], per_file: bool) -> list[str | None]:
    named = pd.Series([view_in_name(path) for path in paths], matched.frame.index, dtype="str")
    if not matched.find("view"):
        return named.tolist()
    listed = matched.text("view")
    if not per_file:
        differs = named.notna() & listed.notna() & (named != listed.str.upper())
        matched.refuse(differs, "view", "one of this patient's files is named after another view")
    return listed.where(listed.notna(), named).tolist()
