"""Reads each recording's masks, or finds what is wrong with them."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from chordae.cohort.files import examine_files
from chordae.core.console import progress
from chordae.recordings.masks.reading import MaskFiles
from chordae.recordings.masks.segments import MisfitMaskError, Picture, Segments, require_fit
from chordae.recordings.pictures.grey_frames import orientation_of
from chordae.recordings.recording import PLAUSIBLE_MM, RecordingFacts, UnreadableRecordingError
from chordae.tasks.masks.annotations import (
    ED,
    ES,
    Annotation,
    cavity_among,
    phases_by_area,
    run_length_boundaries,
)
from chordae.tasks.masks.faults import EMPTINESS, FILE, LABELS, SHAPE, SPACING, FaultError, Notes
from chordae.tasks.masks.label_maps import label_map_masks
from chordae.tasks.masks.named_segments import NamedSegments
from chordae.tasks.masks.outlines import outline_mask
from chordae.tasks.masks.params import Masks

# What ITK, and nibabel with an identity, write for a picture that has no orientation.
_UPRIGHT = {"LP", "LPS", "RA", "RAS"}
_COLUMNS = {
    **dict.fromkeys(("annotation", "phase", "quality", "mask_fault", "mask_cause"), "str"),
    **dict.fromkeys(("row_mm", "column_mm"), "float"),
}


@dataclass(frozen=True)
class _Cohort:
    """What its recordings' masks share."""

    folder: Path
    params: Masks
    files: MaskFiles
    segments: NamedSegments


def examine_masks(paths: pd.Series, stated: pd.DataFrame, folder: Path, params: Masks) -> pd.DataFrame:
    """`examine_files`, with the masks. `paths` has a row a recording, and `stated` a row a mask."""
    files = examine_files(paths, folder)
    rows_of: dict[str, list[Any]] = {}
    for row in stated.itertuples():
        rows_of.setdefault(row.path, []).append(row)
    cohort, found = _Cohort(folder, params, MaskFiles(), NamedSegments(params)), []
    with progress("Checking masks", len(files)) as advance:
        for path, recording in zip(paths, files.itertuples(), strict=True):
            readable = recording.exists and pd.isna(recording.unreadable)
            found.append(_examine(recording, rows_of[path], cohort) if readable else {})
            advance()
    columns = _COLUMNS | ({"mask_notes": "str"} if any("mask_notes" in each for each in found) else {})
    return files.assign(**pd.DataFrame(found, files.index, list(columns)).astype(columns))


def _examine(recording: Any, rows: list[Any], cohort: _Cohort) -> dict[str, object]:
    params = cohort.params
    facts = {"quality": rows[0].quality, "phase": rows[0].phase if recording.frames == 1 else None}
    if pd.isna(recording.frames):
        return {"mask_fault": SHAPE, "mask_cause": "the recording is no picture"}
    spacings = [(recording.row_mm, recording.column_mm)]
    notes: Notes = set()
    edges: dict[int, list[int]] = {}
    areas: dict[int, np.ndarray] = {}
    try:
        for row in rows:
            for frame, masks in _masks(row, recording, cohort, spacings, notes):
                if frame in edges:
                    raise FaultError(SHAPE, f"frame {frame} has two masks")
                _require_structures(masks, frame, params)
                edges[frame], areas[frame] = run_length_boundaries(masks), masks.sum(axis=(1, 2))
        facts["row_mm"], facts["column_mm"] = _spacing(
            [(row.row_mm, row.column_mm) for row in rows], spacings
        )
        if edges:
            shape = (int(recording.height), int(recording.width))
            phases, cavity = _phases(rows, int(recording.frames)), cavity_among(params.values)
            if not phases and len(edges) == recording.frames and cavity is not None:
                phases = phases_by_area({frame: each[cavity] for frame, each in areas.items()})
            facts["annotation"] = Annotation(shape, edges, phases, len(params.values)).text()
        if notes:
            facts["mask_notes"] = json.dumps(sorted(notes))
    except FaultError as fault:
        facts["mask_fault"], facts["mask_cause"] = fault.args
    return facts


def _masks(
    row: Any, recording: Any, cohort: _Cohort, spacings: list[tuple[float, float]], notes: Notes
) -> Iterator[tuple[int, np.ndarray]]:
    """Each frame's are bool (structures, height, width). A mask's file adds its own spacing to `spacings`."""
    picture = Picture(
        cohort.folder / row.path, *map(int, (recording.frames, recording.height, recording.width))
    )
    if pd.notna(row.outline):
        _require_plain_numbering(recording)
        try:
            yield (
                _frame_of(row, picture.frames),
                outline_mask(row.outline, (picture.height, picture.width))[None],
            )
        except (ValueError, MisfitMaskError) as error:
            raise FaultError(SHAPE, str(error)) from None
    if pd.isna(row.mask_path):
        return
    try:
        with cohort.files.open(cohort.folder / row.mask_path, picture) as file:
            facts = file.facts
            require_fit(facts, picture)
            is_drawn_on_it = isinstance(file, Segments) and not facts.affine
            if facts.frames == 1 or is_drawn_on_it:
                _require_plain_numbering(recording)
            if not is_drawn_on_it:
                _require_aligned(facts, recording.orientation)
            spacings += [facts.spacing] if facts.spacing else []
            frame = _frame_of(row, picture.frames) if facts.frames == 1 or pd.notna(row.frame) else None
            stored = range(facts.frames) if frame is None else [min(frame, facts.frames - 1)]
            if isinstance(file, Segments):
                found = cohort.segments.masks(file, stored, notes)
            else:
                found = label_map_masks(file, stored, cohort.params, notes)
            labelled = False
            for at, masks in found:
                labelled = True
                yield at if frame is None else frame, masks
            if not labelled:
                raise FaultError(EMPTINESS, "every frame of the mask is blank")
    except UnreadableRecordingError as error:
        raise FaultError(SHAPE if isinstance(error, MisfitMaskError) else FILE, str(error)) from None


def _require_structures(masks: np.ndarray, frame: int, params: Masks) -> None:
    """A frame may lack some of them."""
    values = " or ".join(
        word for name, value in params.values.items() for word in params.drawn_as.get(name, [str(value)])
    )
    if len(masks) != len(params.values):
        raise FaultError(
            LABELS, f"an outline, or a mask of one colour, cannot say if it is of value {values}"
        )
    if not masks.any():
        raise FaultError(EMPTINESS, f"the mask of frame {frame} has no pixel of value {values}")
    if np.hstack([masks[:, 0], masks[:, -1], masks[..., 0], masks[..., -1]]).mean(axis=1).max() > 0.5:
        raise FaultError(LABELS, f"the mask of frame {frame} is inverted: it covers the picture's edge")


def _require_plain_numbering(recording: Any) -> None:
    """Some annotation tools count the frames that a video shows, and others those that it stores."""
    if recording.repeats > 0:
        raise FaultError(
            SHAPE,
            f"{recording.repeats:g} of the video's {recording.frames:g} frames are repeats and not stored, "
            "so a frame's number is ambiguous: save the video at a steady rate and number those frames, or "
            "give a mask that has every frame shown",
        )


def _require_aligned(mask: RecordingFacts, of_recording: str | float) -> None:
    of_mask, of_picture = (
        codes if isinstance(codes, str) else "none" for codes in (orientation_of(mask), of_recording)
    )
    stated = [codes[: 3 if mask.frames > 1 else 2] for codes in (of_mask, of_picture) if codes != "none"]
    if not (stated[0] == stated[1] if len(stated) == 2 else _UPRIGHT.issuperset(stated)):
        raise FaultError(
            SHAPE,
            f"the mask's orientation is {of_mask}, and the recording's {of_picture}, so it may be mirrored "
            "or reversed: save it with the recording's affine, or an identity if that has none",
        )


def _frame_of(row: Any, frames: int) -> int:
    frame = {ED: row.ed_frame, ES: row.es_frame}.get(row.phase, math.nan) if pd.isna(row.frame) else row.frame
    if pd.isna(frame) and frames > 1:
        raise FaultError(SHAPE, f"one mask for {frames} frames: say which it outlines, in the column `frame`")
    return 0 if pd.isna(frame) else _within(frame, frames)


def _within(frame: float, frames: int) -> int:
    if frame >= frames:
        raise FaultError(SHAPE, f"there is no frame {frame:g}: the frames are 0 to {frames - 1}")
    return int(frame)


def _phases(rows: list[Any], frames: int) -> dict[int, str]:
    named = [(frame, phase) for row in rows for frame, phase in ((row.ed_frame, ED), (row.es_frame, ES))]
    named += [(row.frame if frames > 1 else 0, row.phase) for row in rows]
    return {_within(frame, frames): phase for frame, phase in named if pd.notna(frame) and pd.notna(phase)}


def _spacing(stated: list[tuple[float, float]], of_files: list[tuple[float, float]]) -> tuple[float, float]:
    """The manifest's, or else the files'. NaN where there is none."""
    known = [mm for mm in stated if pd.notna(mm[0])] or [mm for mm in of_files if pd.notna(mm[0])]
    if not known:
        return math.nan, math.nan
    shown = " and ".join(dict.fromkeys(f"{down:.4g} x {across:.4g}" for down, across in known))
    if not np.allclose(known, known[0], rtol=0.01):
        raise FaultError(SPACING, f"the recording and its masks have pixels of {shown} mm")
    if not all(PLAUSIBLE_MM[0] <= side <= PLAUSIBLE_MM[1] for side in known[0]):
        raise FaultError(SPACING, f"pixels of {shown} mm are not plausible")
    return known[0]
