"""Measurements as rows: of labelled frames, of every frame, of series and of examinations."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from chordae.tasks.masks.scores import ABSENT, FRAME_KEYS, FRAME_METRICS, PARTS, STRUCTURE
from chordae.tasks.scores import EXAMINATIONS, Tables
from chordae_pipelines.echo_seg.measurement.beats import largest_jump
from chordae_pipelines.echo_seg.measurement.cardiac_function import (
    ATRIAL_VOLUME,
    Contraction,
    atrial_volume,
    chambers_in,
    is_implausible,
    measured,
    volumes_and_ef,
)
from chordae_pipelines.echo_seg.measurement.measuring import Measurement, reference_contraction
from chordae_pipelines.echo_seg.series import Series

SERIES, AREAS = "series", "areas"
_FRAME_COLUMNS = {
    **dict.fromkeys((*FRAME_KEYS, PARTS, "quality"), "str"),
    "frame": "int64",
    **dict.fromkeys(FRAME_METRICS, "float"),
    **dict.fromkeys(("failed", ABSENT), "int64"),
}


def tables_of(examinations: Sequence[tuple[str, Sequence[Measurement]]]) -> Tables:
    """Each examination is its patient, and the measurements of its series."""
    each = [(patient, result) for patient, results in examinations for result in results]
    frames = [row for patient, result in each for row in _frames(patient, result)]
    tables = {
        EXAMINATIONS: pd.DataFrame(_examination(patient, results) for patient, results in examinations),
        SERIES: pd.DataFrame(_names(patient, result.series) | _series(result) for patient, result in each),
        AREAS: pd.concat([_areas(patient, result) for patient, result in each], ignore_index=True),
    }
    rows = pd.DataFrame(frames, columns=list(_FRAME_COLUMNS)).astype(_FRAME_COLUMNS)
    if not each[0][1].structures.are_named:
        rows = rows.drop(columns=[STRUCTURE, PARTS, ABSENT])
        tables[AREAS] = tables[AREAS].drop(columns=STRUCTURE)
    return rows, tables


def recording_name(recording: Any) -> str:
    """The start of its hash, after a letter, so that no spreadsheet takes it for a number."""
    return f"r{recording.sha256[:11]}"


def _names(patient: str, series: Series, frame: int = 0) -> dict[str, object]:
    recording = series.place(frame)[0]
    return {
        "patient_id": patient,
        "exam_id": recording.exam_id,
        "view": recording.view,
        "recording": recording_name(recording),
    }


def _frames(patient: str, result: Measurement) -> Iterator[dict[str, object]]:
    for (frame, name), metrics in result.metrics.items():
        recording, number = result.series.place(frame)
        described = {"phase": result.series.phase(frame), "frame": number, "quality": recording.quality}
        structure = {STRUCTURE: name, PARTS: "+".join(result.structures.params.unions.get(name, [name]))}
        yield _names(patient, result.series, frame) | described | structure | metrics


def _series(result: Measurement) -> dict[str, object]:
    beat, labelled = result.beat, result.series.beat()
    timed = result.series.is_video
    labelled = labelled if result.structures.cavity else None
    return {
        "path": result.series.first.path,
        "frames": len(result.series),
        "ed_frame": float(beat.ed) if beat and timed else np.nan,
        "es_frame": float(beat.es) if beat and timed else np.nan,
        "beats": beat.beats if beat else 0,
        "jitter": result.jitter,
        "largest_jump": largest_jump(result.areas) if timed else np.nan,
        "empty_frames": int((result.areas == 0).sum()),
        "reference_ed_frame": float(labelled[0]) if labelled and timed else np.nan,
        "reference_es_frame": float(labelled[1]) if labelled and timed else np.nan,
    }


def _areas(patient: str, result: Measurement) -> pd.DataFrame:
    frames, pixels = len(result.series), np.concatenate(list(result.areas_of.values()))
    areas = {
        "frame": np.tile(range(frames), len(result.areas_of)),
        STRUCTURE: np.repeat(list(result.areas_of), frames),
        "area_px": pixels,
        "area_cm2": pixels * _pixel_cm2(result.series),
    }
    return pd.DataFrame(_names(patient, result.series) | areas)


def _pixel_cm2(series: Series) -> float:
    return np.prod(series.spacing or np.nan) / 100


def _examination(patient: str, results: Sequence[Measurement]) -> dict[str, object]:
    """Timings are those of the leading series: the longest that was measured, of four chambers if any is."""
    results = sorted(
        results,
        key=lambda each: (
            not each.contraction,
            chambers_in(str(each.series.first.view)) != 4,
            -len(each.series),
        ),
    )
    first, row = results[0], {"patient_id": patient, "exam_id": results[0].series.first.exam_id}
    if first.structures.cavity:
        row |= _function(results)
    else:
        row |= {"jitter": first.jitter, "empty_frames": _empty_frames(results)}
    for name, areas in first.areas_of.items() if first.structures.are_named else ():
        row |= {f"area_px_{name}": areas.mean(), f"area_cm2_{name}": areas.mean() * _pixel_cm2(first.series)}
    return row


def _function(results: Sequence[Measurement]) -> dict[str, object]:
    def volumes(contractions: Iterable[Contraction | None]) -> dict[str, Any]:
        found = list(filter(None, contractions))
        return volumes_and_ef(found) | ({ATRIAL_VOLUME: atrial_volume(found)} if has_atrium else {})

    contractions, has_atrium = (
        [each.contraction for each in results if each.contraction],
        results[0].structures.atrium,
    )
    reference = volumes(reference_contraction(each.series, each.structures) for each in results)
    used = [each for each in results if any(each.contraction is chosen for chosen in measured(contractions))]
    leading, function = _series(results[0]), volumes(contractions)
    return {
        **function,
        "implausible_ef": int(is_implausible(function["ef_percent"])),
        **{name: leading[name] for name in ("ed_frame", "es_frame", "jitter")},
        "beats": min((each.beat.beats for each in used if each.beat), default=0),
        "largest_jump": pd.Series([_series(each)["largest_jump"] for each in used], dtype=float).max(),
        "empty_frames": _empty_frames(results),
        **{f"reference_{name}": value for name, value in reference.items()},
    }


def _empty_frames(results: Sequence[Measurement]) -> int:
    return sum(int((each.areas == 0).sum()) for each in results)
