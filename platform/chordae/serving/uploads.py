"""From uploaded files to a manifest of a private folder.

No request states a path. A file gets a plain name in that folder, the manifest is made here, and its columns
come from a closed list. The readers follow a header only to a plain name beside it.
"""

import re
import shutil
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import BinaryIO

import pandas as pd

from chordae.cohort.files import examine_files
from chordae.cohort.folders import described, patient_in_name
from chordae.cohort.tags import Tags, examinations_of, read_tags
from chordae.errors import InputError, first_few
from chordae.recordings.kinds import files_of
from chordae.serving.refusal import bad_request
from chordae.tables.header import fold
from chordae.tables.table import Table

MOST_FILES = 256
LONGEST_NAME, LONGEST_VALUE = 200, 200  # bytes, and characters
SOURCE = "the upload"


@dataclass(frozen=True)
class Upload:
    name: str
    content: BinaryIO
    fields: dict[str, str]


def manifest_of_uploads(
    uploads: Sequence[Upload], allowed: Sequence[str], folder: Path
) -> tuple[Table, list[str]]:
    """Writes the files into the empty `folder`. Also gives notes on what was passed over."""
    if not 0 < len(uploads) <= MOST_FILES:
        raise bad_request(f"send from 1 to {MOST_FILES} files, and not {len(uploads)}.")
    names = [_plain_name(upload.name) for upload in uploads]
    if twice := [name for name, count in Counter(map(str.casefold, names)).items() if count > 1]:
        raise bad_request(f"two files are called {first_few(twice)}.")
    stated = {name: _checked(upload.fields, allowed) for name, upload in zip(names, uploads, strict=True)}
    for name, upload in zip(names, uploads, strict=True):
        with (folder / name).open("xb") as file:
            shutil.copyfileobj(upload.content, file)
    companions = {file.name for name in names for file in files_of(folder / name)[1:]}
    tags = {name: read_tags(folder / name) for name in names if name not in companions}
    skipped = [name for name, own in tags.items() if own and own.kind is None]
    recordings = {name: own for name, own in tags.items() if name not in skipped}
    _require_readable(list(recordings), folder)
    notes = [f"Skipped what is not a recording: {first_few(skipped)}."] if skipped else []
    rows = _rows(recordings, stated)
    in_names = rows["path"].map(lambda name: patient_in_name(PurePosixPath(name)))
    if (in_names.groupby(rows["patient_id"]).nunique() > 1).any():  # or it is only clip1_A4C and clip2_A2C
        notes.append(
            f"Scored as one patient's, though the names suggest {first_few(in_names.dropna().unique())}."
        )
    return Table(Path(SOURCE), rows), notes


def _plain_name(name: str) -> str:
    """Libraries give meanings to such characters as `#`, `*` and `::`, so none reaches the disk."""
    if re.search(r"[/\\]", name):
        raise bad_request(f"{name[:LONGEST_NAME]!r} is a path. Send each file under its bare name.")
    plain = re.sub(r"[^\w.-]|^[.-]", "_", name)
    if not 0 < len(plain.encode()) <= LONGEST_NAME:
        raise bad_request(f"each file needs a name of 1 to {LONGEST_NAME} bytes.")
    return plain


def _checked(fields: dict[str, str], allowed: Sequence[str]) -> dict[str, str]:
    spellings = {fold(name): name for name in allowed}
    for name, value in fields.items():
        if fold(name) not in spellings:
            raise bad_request(
                f"there is no field {name[:LONGEST_NAME]!r}. Files are uploaded, never named by a path, and "
                f"may come with {', '.join(allowed)}."
            )
        if len(value) > LONGEST_VALUE or not value.strip().isprintable():
            raise bad_request(f"{name} must be one line of at most {LONGEST_VALUE} characters.")
    if len(set(map(fold, fields))) < len(fields):
        raise bad_request("a field is given under two spellings.")
    return {spellings[fold(name)]: unicodedata.normalize("NFC", own.strip()) for name, own in fields.items()}


def _require_readable(names: list[str], folder: Path) -> None:
    """A result from part of an examination would pass for that of the whole."""
    if not names:
        raise InputError(f"{SOURCE} holds no recording.")
    causes = examine_files(pd.Series(names, names), folder)["unreadable"].dropna()
    if len(causes):
        raise InputError(f"cannot read {first_few(f'{name} ({cause})' for name, cause in causes.items())}.")


def _rows(recordings: dict[str, Tags | None], stated: dict[str, dict[str, str]]) -> pd.DataFrame:
    """A field comes before what a file's tags or name say, which is what `chordae predict` goes by."""
    tagged = {name: tags for name, tags in recordings.items() if tags and tags.patient}
    exams = dict(zip(tagged, examinations_of(list(tagged.values())), strict=True))
    rows = []
    owners: dict[object, str] = {}
    for name, tags in recordings.items():
        path, owner = PurePosixPath(name), tags and tags.patient
        implied = {
            "patient_id": owner or patient_in_name(path),
            "exam_id": exams.get(name),
            **described(path, tags),
        }
        row = implied | {field: value or implied.get(field) for field, value in stated[name].items()}
        if not row["patient_id"]:
            raise InputError(f"{name} does not say whose it is: give the field patient_id.")
        if owner and owners.setdefault(row["patient_id"], owner) != owner:
            raise InputError(f"{name} is, by its DICOM tags, of another patient than the other files.")
        rows.append(row | {"path": name})
    frame = pd.DataFrame(rows, range(1, len(rows) + 1), dtype="str")
    if frame["exam_id"].count():
        frame["exam_id"] = frame["exam_id"].fillna(frame["patient_id"])
    return frame
