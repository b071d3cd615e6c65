"""Finds the recordings in a folder, and reads their patients and views from their tags or paths."""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import pandas as pd

from chordae.cohort.dicom_tags import Tags, examinations_of, read_tags
from chordae.cohort.mask_files import masks_among
from chordae.core.errors import InputError
from chordae.recordings.ecg.reading import is_ecg
from chordae.recordings.files import files_of, looks_like_recording, without_gz
from chordae.recordings.formats import STILLS
from chordae.recordings.not_read import count_not_read

# L1, R12, A4C, 2CH, QAID, PLAX. A looser pattern would read John_Smith and John_Doe as one patient's views.
_USUAL_VIEW = r"(?i:[LR]\d\d?|A?[2-5]CH?|P[LS]AX|(?:Q[A-Z]{1,2}|APX)[DG])"
_VIEW = rf"(?P<view>{_USUAL_VIEW}|[A-Z]{{2,4}}\d?)"
_NAME = re.compile(rf"(?:(?P<patient>.+)_)?{_VIEW}(?:_\d+)?")
_PART = re.compile(r"(?<=CH)_(?:(?P<phase>E[DS])|(?:half_)?sequence)$")  # as CAMUS names its files
_STILLS = {".gif", *(suffix for known in STILLS for suffix in known.suffixes)}
_CLUTTER = ("thumbs.db", "desktop.ini", "__macosx")
_USE_A_MANIFEST = "List the recordings in a manifest, or make one with `chordae manifest`."


@dataclass(frozen=True)
class FolderListing:
    """`recordings` has patient_id, view, path and, from DICOM, exam_id. Paths start from the folder."""

    recordings: pd.DataFrame
    skipped: list[PurePosixPath]


def scan_folder(folder: Path) -> FolderListing:
    """Go by DICOM tags, `<patient>_<VIEW>[_<n>]` names or one folder a patient; refuse what is ambiguous."""
    found, skipped = find_recordings(folder)
    tagged = {path: tags for path, tags in found.items() if tags and tags.patient}
    rows = {
        path: {"patient_id": tags.patient, "exam_id": exam or tags.patient, **view_and_phase(path, tags)}
        for (path, tags), exam in zip(tagged.items(), examinations_of(list(tagged.values())), strict=True)
    }
    named = [path for path in found if path not in rows]
    for path, patient in zip(named, infer_patients(folder, named), strict=True):
        patient = unicodedata.normalize("NFC", patient)
        rows[path] = {"patient_id": patient, "exam_id": patient, **view_and_phase(path, None)}
    frame = pd.DataFrame([rows[path] | {"path": str(path)} for path in found], dtype="str")
    if len(named) == len(found):
        return FolderListing(frame.drop(columns="exam_id"), skipped)
    # Each ECG is an examination of its own, even if it shares a patient's folder or a DICOM study.
    ecgs = frame.loc[[is_ecg(folder / path) for path in found]]
    shared = ecgs.index[ecgs["exam_id"].duplicated(keep=False)]
    frame.loc[shared, "exam_id"] = frame["path"][shared]
    return FolderListing(frame, skipped)


def find_recordings(folder: Path) -> tuple[dict[PurePosixPath, Tags | None], list[PurePosixPath]]:
    """The leading file of each recording, with any DICOM tags, and the files that are part of none."""
    files = list_files(folder)
    candidates = [path for path in files if looks_like_recording(folder / path)]
    masks = masks_among(candidates)
    if masks and len(masks) == len(candidates):
        raise InputError(
            f"{folder}: every file is named like a mask, as {min(masks)} is. Rename the recordings."
        )
    listed = {path: read_tags(folder / path) for path in candidates if path not in masks}
    # An ECG or a thumbnail exported beside ultrasound DICOM is not what the folder is about.
    has_ultrasound = any(tags and tags.kind == "ultrasound" for tags in listed.values())
    passed_over = (None, "waveform") if has_ultrasound else (None,)
    recordings = {
        path: tags
        for path, tags in listed.items()
        if (tags.kind not in passed_over if tags else not (has_ultrasound and path.suffix.lower() in _STILLS))
    }
    # The segments of a WFDB record have headers of their own.
    parts = {file for path in recordings for file in files_of(folder / path)[1:]}
    recordings = {path: tags for path, tags in recordings.items() if folder / path not in parts}
    if not recordings:
        none = f"{folder}: there is no recording in this folder. `chordae inspect` says why a file is none."
        raise InputError(" ".join([none, *count_not_read(folder / path for path in files)]))
    return recordings, [path for path in files if path not in recordings and folder / path not in parts]


def masks_left_out(
    folder: Path, recordings: Iterable[PurePosixPath], skipped: Sequence[PurePosixPath]
) -> list[PurePosixPath]:
    """Those of the files that `find_recordings` skipped for being named like masks."""
    masks = masks_among([*recordings, *(path for path in skipped if looks_like_recording(folder / path))])
    return [path for path in skipped if path in masks]


def list_files(folder: Path) -> list[PurePosixPath]:
    """Every file below `folder`, relative to it, but for hidden ones and those that file managers leave."""
    if not folder.is_dir():
        raise InputError(
            f"{folder}: {'this is not a folder' if folder.exists() else 'the folder does not exist'}."
        )
    try:
        return [PurePosixPath(path.relative_to(folder)) for path in _walk(folder, ())]
    except OSError as error:
        raise InputError(f"{error.filename}: the folder cannot be read ({error.strerror}).") from None


def patient_in_name(path: PurePosixPath) -> str | None:
    parts = _NAME.fullmatch(_PART.sub("", without_gz(path).stem))
    return parts["patient"] if parts else None


def view_in_name(path: PurePosixPath) -> str | None:
    parts = _NAME.fullmatch(_PART.sub("", without_gz(path).stem))
    return parts["view"].upper() if parts else None


def is_usual_view(name: str | None) -> bool:
    return bool(name and re.fullmatch(_USUAL_VIEW, name))


def view_and_phase(path: PurePosixPath, tags: Tags | None) -> dict[str, str | None]:
    """The view and any phase. A scanner's own file names, such as IM1, are no views."""
    view, part = view_in_name(path), _PART.search(without_gz(path).stem)
    if tags and tags.patient:
        view = tags.view or (view if is_usual_view(view) else None)
    return {"view": view} | ({"phase": part["phase"]} if part and part["phase"] else {})


def infer_patients(
    folder: Path,
    paths: list[PurePosixPath],
    whole: Sequence[PurePosixPath] = (),
    advice: str = _USE_A_MANIFEST,
) -> list[str]:
    """Each recording's patient, from the paths alone. If those are shortened, errors name the `whole`."""
    named = [patient_in_name(path) for path in paths]
    if len({path.parent for path in paths}) == 1 and all(named):
        return [patient for patient in named if patient]
    if all(len(path.parts) == 1 and view_in_name(path) for path in paths) and not any(named):
        if odd := [path for path in paths if not is_usual_view(view_in_name(path))]:
            raise InputError(f"{folder / odd[0]}: this could name a patient or a view. {_USE_A_MANIFEST}")
        return [folder.resolve().name] * len(paths)
    among_named = any(named)
    return [
        _patient(folder / file, path, among_named, advice)
        for path, file in zip(paths, whole or paths, strict=True)
    ]


def _patient(file: Path, path: PurePosixPath, among_named: bool, advice: str) -> str:
    named, parents = patient_in_name(path), path.parts[:-1]
    if named and (not parents or named in parents):
        return named
    if named:
        cause = f"the patient could be {named!r}, as the name says, or {parents[-1]!r}, as the folder does"
    elif len(parents) == 1:
        return parents[0]
    elif parents:
        cause = f"the patient could be {' or '.join(map(repr, parents))}"
    elif among_named:
        cause = "unlike the others, it is not named <patient>_<VIEW>"
    else:
        return without_gz(path).stem
    raise InputError(f"{file}: {cause}. {advice}")


def _walk(folder: Path, ancestors: tuple[Path, ...]) -> Iterator[Path]:
    # Links are followed, since large archives are often assembled from them, but not round in a circle.
    if (real := folder.resolve()) in ancestors:
        return
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.name.lower() in _CLUTTER:
            continue
        if re.search("[\ud800-\udfff]", path.name):
            raise InputError(f"{folder}: {os.fsencode(path.name)!r} is not text in this locale's encoding.")
        if path.is_dir():
            yield from _walk(path, (*ancestors, real))
        else:
            yield path
