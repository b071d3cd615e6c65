"""Builds a manifest with no table: from folders named by class, from masks, or with no labels at all."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath

import pandas as pd

from chordae.cohort.dicom_tags import Tags, examinations_of
from chordae.cohort.folder_roles import Role, places_of
from chordae.cohort.folders import (
    find_recordings,
    is_usual_view,
    masks_left_out,
    patient_in_name,
    view_and_phase,
)
from chordae.cohort.join_summary import counted, summarise
from chordae.cohort.manifest import paths_from
from chordae.cohort.mask_files import holds_masks, own_words
from chordae.cohort.mask_pairs import Pairs, pair_masks
from chordae.cohort.patient_rules import patients_of
from chordae.cohort.tag_matching import with_ecgs_tagged
from chordae.core.errors import InputError, first_few
from chordae.recordings.file_format import format_of
from chordae.recordings.files import looks_like_recording
from chordae.recordings.formats import MASKS


def is_polygon_file(path: Path) -> bool:
    """By its suffix alone, so that a damaged one is refused with its cause."""
    return path.suffix.lower() in (".json", ".xml") and path.is_file()


def recordings_beside(polygons: Path) -> Path:
    """COCO keeps its file in `annotations/`, beside the folders of pictures."""
    folder = polygons.parent
    if holds_masks(folder.resolve().name) and not any(map(looks_like_recording, folder.iterdir())):
        return Path(os.path.relpath(folder.resolve().parent))
    return folder


def manifest_from_folder(
    folder: Path, polygons: Path | None, out: Path | None, role: Role | None, patient: str | None
) -> tuple[pd.DataFrame, Iterator[str]]:
    """The manifest and its summary. `polygons` takes the place of any masks in the folder."""
    recordings, others = find_recordings(folder)
    masks = masks_left_out(folder, recordings, others)
    files = [path for path in others if is_polygon_file(folder / path) and format_of(folder / path, MASKS)]
    if polygons:
        masks, files = [], [PurePosixPath(os.path.relpath(polygons.resolve(), folder.resolve()))]
    base = paths_from(out, folder, inputs=(folder / path for path in (*recordings, *masks, *files)))
    pairs = pair_masks(folder, list(recordings), masks, files)
    mask_of = {path: found[0] for path, found in pairs.masks.items() if len(found) == 1}
    if (masks or files) and not pairs.masks:
        raise InputError(
            f"{folder}: no mask ({first_few(pairs.unmatched or files or masks, 3)}) is of a recording here "
            f"({first_few(recordings, 3)}).{' Name each mask as its recording is named.' * bool(masks)}"
        )
    # An anonymiser may give each file its own identifier, so what the user says comes first.
    by_tags = not patient and role != "patients"
    if by_tags:
        recordings = with_ecgs_tagged(folder, recordings)
    places = places_of(folder, recordings, role)
    # A recording with no mask still serves a study of its class.
    kept = {
        path: place for path, place in places.items() if place.label or path in mask_of or not pairs.masks
    }
    if not kept:
        raise InputError(f"{folder}: {_several(pairs)[0]}. Put all of a recording's structures in one file.")
    tagged = {path: tags for path in kept if (tags := recordings[path]) and tags.patient and by_tags}
    rows = _from_tags(tagged)
    remarks = [f"Recordings that state their own patient: {len(tagged):,}"] if tagged else []
    if named := {path: place for path, place in kept.items() if path not in tagged}:
        patients, remark = patients_of(folder, named, patient)
        remarks.append(remark)
        rows |= {
            path: {"patient_id": own, "exam_id": own if tagged else None} for path, own in patients.items()
        }
    for path, place in kept.items():
        mask = os.path.normpath(base / mask_of[path]) if path in mask_of else None
        rows[path] |= {"path": str(base / path), **_view(place.rest, recordings[path])}
        rows[path] |= {"split": place.split, "label": place.label, "mask_path": mask}
    manifest = pd.DataFrame([rows[path] for path in kept], dtype="str").dropna(axis="columns", how="all")
    pictures = {path: mask for path, mask in mask_of.items() if not is_polygon_file(folder / mask)}
    remarks += [*_on_labels(manifest, pairs), *_on_mixed_masks(pictures), *_on_splits(manifest)]
    if "split" in manifest and not _has_test_split(manifest):
        manifest = manifest.drop(columns="split")
    unmasked = [str(path) for path in recordings if pairs.masks and path not in pairs.masks]
    fate = "Kept for their class" if "label" in manifest else "Left out"
    lists = {
        f"{fate}, with no mask": unmasked,
        f"{fate}, with several masks": _several(pairs),
        "Masks with no recording": pairs.unmatched,
    }
    used = {*masks, *files, out and PurePosixPath(os.path.relpath(out.resolve(), folder.resolve()))}
    return manifest, summarise(
        manifest, folder, [path for path in others if path not in used], remarks, lists
    )


def _from_tags(tagged: Mapping[PurePosixPath, Tags]) -> dict[PurePosixPath, dict[str, str | None]]:
    return {
        path: {"patient_id": tags.patient, "exam_id": exam or tags.patient, "acquired_at": tags.date}
        for (path, tags), exam in zip(tagged.items(), examinations_of(list(tagged.values())), strict=True)
    }


def _view(path: PurePosixPath, tags: Tags | None) -> dict[str, str | None]:
    """IMG_0001 names no view."""
    found = view_and_phase(path, tags)
    return found if tags or patient_in_name(path) or is_usual_view(found["view"]) else {"view": None}


def _several(pairs: Pairs) -> list[str]:
    return [f"{path} has {first_few(masks)}" for path, masks in pairs.masks.items() if len(masks) > 1]


def _on_labels(manifest: pd.DataFrame, pairs: Pairs) -> Iterator[str]:
    if "label" in manifest:
        yield f"Classes: {counted(manifest['label'])}. If these folders are no classes, give --folders."
        classes = manifest.groupby("exam_id" if "exam_id" in manifest else "patient_id")["label"].nunique()
        if mixed := classes.index[classes > 1].tolist():
            yield (
                f"warning: the recordings of {first_few(mixed)} are in several classes. Give "
                "--unit recording to `validate` and `init`, or give each of their examinations an exam_id."
            )
    if "mask_path" in manifest:
        yield f"Recordings with a mask: {manifest['mask_path'].count():,}"
    if "label" in manifest and "mask_path" in manifest:
        yield "`validate` checks the masks. To check the classes instead, give it --label label."
    if pairs.structures:
        yield f"Structures, for --label: {', '.join(pairs.structures)}"
    if "label" not in manifest and "mask_path" not in manifest:
        yield "There are no labels. It serves `predict` as it is, and a study once you add a column of them."


def _on_mixed_masks(mask_of: Mapping[PurePosixPath, PurePosixPath]) -> Iterator[str]:
    """In black and white, only their names tell a ventricle's mask from an atrium's."""
    kinds = {frozenset(own_words(mask, path)): mask for path, mask in mask_of.items()}
    if len(kinds) > 1:
        yield (
            f"warning: these masks are named differently: {first_few(kinds.values())}. If they are of "
            "different structures, a study would take them for one."
        )


def _has_test_split(manifest: pd.DataFrame) -> bool:
    return {"train", "test"} <= set(manifest["split"])


def _on_splits(manifest: pd.DataFrame) -> Iterator[str]:
    if "split" not in manifest:
        return
    if not _has_test_split(manifest):
        yield "With no folders for both training and testing, the study will split the patients itself."
        return
    yield f"Splits, from the folders' names: {counted(manifest['split'].fillna('none'))}"
    splits = manifest.groupby("patient_id")["split"].nunique()
    if leaking := splits.index[splits > 1].tolist():
        yield (
            f"warning: these patients are in several splits, which `validate` refuses: {first_few(leaking)}. "
            "Delete the column split, and the study will split the patients. If they only share a name, "
            "give --patient file."
        )
