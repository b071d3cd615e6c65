"""Joins a table of labels to DICOM files by their tags, and to other ECGs by the patient that they name."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path, PurePosixPath

import pandas as pd

from chordae.cohort.dicom_tags import KEY_TAGS, Tags, examinations_of
from chordae.cohort.path_matching import KeySource, canonical_key
from chordae.core.errors import InputError
from chordae.recordings.ecg.reading import read_stated
from chordae.tables.table import Table


def with_ecgs_tagged(
    folder: Path, tags: Mapping[PurePosixPath, Tags | None]
) -> dict[PurePosixPath, Tags | None]:
    """Adds the patient and the date that ECGs in other formats state. This reads each of them whole."""

    def stated_tags(path: PurePosixPath) -> Tags | None:
        if not (patient := (stated := read_stated(folder / path)).get("patient_id")):
            return None
        # Each ECG is a study of its own.
        return Tags("waveform", {"PatientID": patient, "StudyInstanceUID": str(path)}, stated.get("date"))

    return {path: found or stated_tags(path) for path, found in tags.items()}


def keys_from_tags(
    tags: Mapping[PurePosixPath, Tags | None], keys: Collection[str], column: str, source: str | None
) -> KeySource | None:
    """The tag that the table's keys are values of, if any. The column's name decides between several."""
    candidates = [
        KeySource(
            word,
            f"the DICOM tag {tag}",
            [canonical_key(file.keys[tag]) if file and tag in file.keys else None for file in tags.values()],
        )
        for word, named in KEY_TAGS.items()
        for tag in named
        if source in (None, word)
    ]
    # Patient 1001 may be another patient's accession 1001, so a column's own word rules the others out.
    by_name = [candidate for candidate in candidates if candidate.source in column.casefold()]
    matching = [
        candidate for candidate in by_name or candidates if any(key in keys for key in candidate.keys)
    ]
    outcomes = {tuple(key if key in keys else None for key in candidate.keys) for candidate in matching}
    if len(outcomes) > 1:
        raise InputError(
            f"values of the column {column!r} match both {matching[0].description} and "
            f"{matching[-1].description}. Choose with --match patient, accession or study."
        )
    return next(iter(matching or (candidates if source else ())), None)


def columns_from_tags(
    matched: Table, key: str, tags: Sequence[Tags], source: str
) -> dict[str, list[str | None]]:
    """The manifest's own columns. `matched` has a row for each of `tags`, and its values come first."""

    def column(name: str, tagged: list[str | None]) -> pd.Series:
        values = pd.Series(tagged, matched.frame.index, dtype="str")
        return matched.text(name).where(matched.text(name).notna(), values) if matched.find(name) else values

    tagged = pd.Series([file.patient for file in tags], matched.frame.index, dtype="str")
    shared = tagged.groupby(level=0).transform("nunique") > 1
    matched.refuse(shared, key, "files of several patients carry this number")
    # The table may hold pseudonyms, but a row that has none must not take the real identifier.
    patients = matched.text("patient_id") if matched.find("patient_id") else tagged
    matched.refuse(patients.isna(), key, "the patient is not named: fill in a column 'patient_id'")
    studies = matched.text(key).tolist() if source != "patient" else examinations_of(tags)
    examinations = column("exam_id", studies)
    columns = {
        "patient_id": patients,
        "exam_id": examinations.where(examinations.notna(), patients),
        "view": column("view", [file.view for file in tags]),
    }
    if not matched.find("acquired_at"):
        columns["acquired_at"] = column("acquired_at", [file.date for file in tags])
    return {name: values.tolist() for name, values in columns.items()}
