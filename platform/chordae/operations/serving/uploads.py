"""From uploaded files to a manifest of a private folder.

No request states a path. A file gets a plain name in that folder, the manifest is made here, and its columns
come from a closed list. The readers follow a header only to a plain name beside it.
"""

import io
import re
import shutil
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import BinaryIO

import pandas as pd

from chordae.cohort.dicom_tags import Tags, examinations_of, read_tags
from chordae.cohort.folders import patient_in_name, view_and_phase
from chordae.core.errors import InputError, first_few
from chordae.model.input_manifest import with_damaged_files_assigned
from chordae.operations.serving.errors import bad_request
from chordae.recordings.files import files_of
from chordae.tables.frames import grouped
from chordae.tables.header import normalise_name
from chordae.tables.table import Table

MOST_FILES = 256
LONGEST_NAME, LONGEST_VALUE = 200, 200  # bytes, and characters
SOURCE = "the upload"


@dataclass(frozen=True)
class Upload:
    name: str
    content: BinaryIO | None  # None where it could not be decoded
    fields: dict[str, str]


@dataclass(frozen=True)
class Received:
    table: Table  # in the order of the uploads
    refused: dict[int, str]  # the cause, by row
    notes: list[str]  # on what was passed over


def receive(uploads: Sequence[Upload], allowed: Sequence[str], folder: Path) -> Received:
    """Writes the files into the empty `folder`."""
    if not 0 < len(uploads) <= MOST_FILES:
        raise bad_request(f"send from 1 to {MOST_FILES} files, and not {len(uploads)}.")
    names = [_plain_name(upload.name) for upload in uploads]
    if twice := [name for name, count in Counter(map(str.casefold, names)).items() if count > 1]:
        raise bad_request(f"two files are called {first_few(twice)}.")
    stated = {name: _checked(upload.fields, allowed) for name, upload in zip(names, uploads, strict=True)}
    for name, upload in zip(names, uploads, strict=True):
        with (folder / name).open("xb") as file:
            shutil.copyfileobj(upload.content or io.BytesIO(), file)
    parts = {name: [name, *(file.name for file in files_of(folder / name)[1:])] for name in names}
    companions = {part for files in parts.values() for part in files[1:]}
    leading = sorted(set(names) - companions, key=lambda name: (min(map(names.index, parts[name])), name))
    tags = {name: read_tags(folder / name) for name in leading}
    skipped = _skipped(tags, stated)
    rows = _rows({name: tags[name] for name in tags if name not in skipped}, stated)
    notes = [f"Skipped what is not a recording: {first_few(skipped)}."] if skipped else []
    rows, _ = with_damaged_files_assigned(rows, rows["patient_id"], folder)
    undecoded = {name for name, upload in zip(names, uploads, strict=True) if upload.content is None}
    refused = {
        row: f"cannot read {part} (its content is not base64)"
        for row, name in rows["path"].items()
        for part in undecoded.intersection(parts[name])
    }
    in_names = [patient_in_name(PurePosixPath(name)) for name in rows["path"].tolist()]
    # Or it is only clip1_A4C and clip2_A2C.
    if any(len(set(each) - {None}) > 1 for each in grouped(rows["patient_id"], in_names).values()):
        suggested = dict.fromkeys(filter(None, in_names))
        notes.append(f"Scored as one patient's, though the names suggest {first_few(suggested)}.")
    return Received(Table(Path(SOURCE), rows), refused, notes)


def _plain_name(name: str) -> str:
    """Libraries give meanings to such characters as `#`, `*` and `::`, so none reaches the disk."""
    if re.search(r"[/\\]", name):
        raise bad_request(f"{name[:LONGEST_NAME]!r} is a path. Send each file under its bare name.")
    plain = re.sub(r"[^\w.-]|^[.-]", "_", name)
    if not 0 < len(plain.encode()) <= LONGEST_NAME:
        raise bad_request(f"each file needs a name of 1 to {LONGEST_NAME} bytes.")
    return plain


def _checked(fields: dict[str, str], allowed: Sequence[str]) -> dict[str, str]:
    spellings = {normalise_name(name): name for name in allowed}
    for name, value in fields.items():
        if normalise_name(name) not in spellings:
            raise bad_request(
                f"there is no field {name[:LONGEST_NAME]!r}. Files are uploaded, never named by a path, and "
                f"may come with {', '.join(allowed)}."
            )
        if len(value) > LONGEST_VALUE or not value.strip().isprintable():
            raise bad_request(f"{name} must be one line of at most {LONGEST_VALUE} characters.")
    if len(set(map(normalise_name, fields))) < len(fields):
        raise bad_request("a field is given under two spellings.")
    return {
        spellings[normalise_name(name)]: unicodedata.normalize("NFC", text.strip())
        for name, text in fields.items()
    }


def _skipped(tags: dict[str, Tags | None], stated: dict[str, dict[str, str]]) -> list[str]:
    """DICOM files that are no recording. One that is all its examination has stays, so that it gets a row."""

    def examination(name: str) -> tuple[str | None, str | None]:
        implied = ((found := tags[name]) and found.patient) or patient_in_name(PurePosixPath(name))
        return stated[name].get("patient_id") or implied, stated[name].get("exam_id") or None

    others = [name for name, found in tags.items() if found and found.kind is None]
    recorded = {examination(name) for name in tags if name not in others}
    return [name for name in others if examination(name) in recorded or not examination(name)[0]]


def _rows(recordings: dict[str, Tags | None], stated: dict[str, dict[str, str]]) -> pd.DataFrame:
    """A field comes before what a file's tags or name say, which is what `chordae predict` goes by."""
    if not recordings:
        raise InputError(f"{SOURCE} holds no recording.")
    tagged = {name: tags for name, tags in recordings.items() if tags and tags.patient}
    exams = dict(zip(tagged, examinations_of(list(tagged.values())), strict=True))
    rows = []
    owners: dict[object, str] = {}
    for name, tags in recordings.items():
        path, owner = PurePosixPath(name), tags and tags.patient
        implied = {
            "patient_id": owner or patient_in_name(path),
            "exam_id": exams.get(name),
            **view_and_phase(path, tags),
        }
        row = implied | {field: value or implied.get(field) for field, value in stated[name].items()}
        if not row["patient_id"]:
            raise InputError(f"{name} does not say whose it is: give the field patient_id.")
        if owner and owners.setdefault(row["patient_id"], owner) != owner:
            raise InputError(f"{name} is, by its DICOM tags, of another patient than the other files.")
        rows.append(row | {"path": name})
    if any(row["exam_id"] for row in rows):
        rows = [row | {"exam_id": row["exam_id"] or row["patient_id"]} for row in rows]
    return pd.DataFrame(rows, range(1, len(rows) + 1), dtype="str")
