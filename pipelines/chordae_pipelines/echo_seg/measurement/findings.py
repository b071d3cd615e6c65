"""An examination's measurements and masks, as `predict --dicom` needs them."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from chordae.model.optional.findings import MaskFile, ScoredCase, Segment
from chordae.tasks.findings import Code, Finding, Quantity, Region, Term, Unit
from chordae.tasks.masks.annotations import ED, ES
from chordae.tasks.masks.scores import STRUCTURE
from chordae_pipelines.echo_seg.measurement.cardiac_function import ATRIAL_VOLUME, BIPLANE, NONE
from chordae_pipelines.echo_seg.measurement.mask_files import mask_file
from chordae_pipelines.echo_seg.measurement.tables import AREAS, SERIES, recording_name
from chordae_pipelines.echo_seg.series import Series, series_of
from chordae_pipelines.echo_seg.structures import Structures

_ML, _PERCENT = Unit("ml", "ml"), Unit("%", "percent")
_CM2, _PIXELS = Unit("cm2", "cm2"), Unit("{pixels}", "pixels")
_VENTRICLE, _ATRIUM = Code("SCT", "LeftVentricle"), Code("SCT", "LeftAtrium")
_HEART = {"cavity": _VENTRICLE, "myocardium": Code("SCT", "LeftVentricleMyocardium"), "atrium": _ATRIUM}
# By column: its name for the left ventricle, its name for a cavity that may be another, and its unit.
_FUNCTION: dict[str, tuple[Term, Term, Unit]] = {
    "edv_ml": (Code("LN", "LeftVentricularEndDiastolicVolume"), "End-diastolic volume", _ML),
    "esv_ml": (Code("LN", "LeftVentricularEndSystolicVolume"), "End-systolic volume", _ML),
    "ef_percent": (
        Code("LN", "LeftVentricularEjectionFractionByUS"),
        Code("SCT", "CardiacEjectionFraction"),
        _PERCENT,
    ),
}
_PHASES: dict[str | None, str] = {ED: ", end-diastole", ES: ", end-systole"}


def masks_of(case: ScoredCase, structures: Structures, pictures: Path) -> Iterator[MaskFile]:
    anatomy, values = _anatomy(case, structures), structures.file_values[1:].tolist()
    segments = [
        Segment(name, value, anatomy.get(name)) for name, value in zip(structures.names, values, strict=True)
    ]
    for recording in case.examination.cohort.recordings.itertuples():
        yield MaskFile(str(recording.path), mask_file(recording, pictures), segments)


def findings_of(case: ScoredCase, structures: Structures) -> Iterator[Finding]:
    row, anatomy = case.row, _anatomy(case, structures)
    if structures.cavity and row["method"] != NONE:
        method = Code(
            "DCM", "MethodOfDisksBiplane" if row["method"] == BIPLANE else "MethodOfDisksSinglePlane"
        )
        site = anatomy.get(structures.cavity)
        function = [
            Quantity(known if site else plain, row[column], unit, method)
            for column, (known, plain, unit) in _FUNCTION.items()
        ]
        yield Finding(structures.cavity, function, site)
        if structures.atrium and pd.notna(row[ATRIAL_VOLUME]):
            volume = Quantity(Code("DCM", "LeftAtrialESVolume"), row[ATRIAL_VOLUME], _ML, method)
            yield Finding(structures.atrium, [volume], _ATRIUM)
    for series in series_of(case.examination)[0]:
        for name in structures.params.parts:
            yield from _areas(case, series, name, anatomy.get(name))


def _anatomy(case: ScoredCase, structures: Structures) -> dict[str, Code]:
    """The name `cavity` declares a left heart. An unnamed structure is known only in a public data set."""
    if structures.are_named:
        names = structures.names if structures.cavity else []
        return {name: _HEART[name.casefold()] for name in names if name.casefold() in _HEART}
    is_known = case.examination.data.dataset in ("camus", "echonet-dynamic") and structures.params.label == 1
    return {structures.leading: _VENTRICLE} if is_known else {}


def _areas(case: ScoredCase, series: Series, name: str, site: Code | None) -> Iterator[Finding]:
    """In each still, and in a video at ED, at ES and on average."""
    rows = _rows_of(case, series, AREAS)
    rows = (rows[rows[STRUCTURE] == name] if STRUCTURE in rows else rows).drop_duplicates("frame")
    areas, unit = (rows["area_cm2"], _CM2) if series.spacing else (rows["area_px"], _PIXELS)
    title = f"{name}, {series.first.view}" if pd.notna(series.first.view) else name
    if series.is_video:
        yield Finding(
            title, [Quantity("Mean area", areas.mean(), unit)], site, Region(series.first.path, name)
        )
    for frame, phase in _measured_frames(case, series):
        (recording, number), timed = series.place(frame), title + _PHASES.get(phase, "")
        area = Quantity(Code("SCT", "Area"), areas.iloc[frame], unit)
        yield Finding(timed, [area], site, Region(recording.path, name, number))


def _measured_frames(case: ScoredCase, series: Series) -> list[tuple[int, str | None]]:
    if not series.is_video:
        return [(frame, series.phase(frame)) for frame in range(len(series))]
    found = _rows_of(case, series, SERIES).iloc[0]
    ends = ((found["ed_frame"], ED), (found["es_frame"], ES))
    return [(int(frame), phase) for frame, phase in ends if pd.notna(frame)]


def _rows_of(case: ScoredCase, series: Series, table: str) -> pd.DataFrame:
    rows = case.tables[table]
    return rows[rows["recording"] == recording_name(series.first)]
