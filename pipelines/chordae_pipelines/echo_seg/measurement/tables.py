"""Measurements as rows: of labelled frames, of every frame, of series and of examinations."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from chordae.tasks.masks.scores import FRAME_KEYS, MILLIMETRES, PIXELS
from chordae.tasks.scores import EXAMINATIONS, Tables
from chordae_pipelines.echo_seg.measurement.beats import largest_jump
from chordae_pipelines.echo_seg.measurement.cardiac_function import (
    chambers_in,
    is_implausible,
    measured,
    volumes_and_ef,
)
from chordae_pipelines.echo_seg.measurement.measuring import Measurement, reference_contraction
from chordae_pipelines.echo_seg.series import Series

SERIES, AREAS = "series", "areas"
_FRAME_COLUMNS = {
    **dict.fromkeys((*FRAME_KEYS, "quality"), "str"),
    "frame": "int64",
    **dict.fromkeys(("dice", *MILLIMETRES, *PIXELS), "float"),
    "failed": "int64",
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
    return pd.DataFrame(frames, columns=list(_FRAME_COLUMNS)).astype(_FRAME_COLUMNS), tables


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
    for frame, metrics in result.metrics.items():
        recording, number = result.series.place(frame)
        described = {"phase": result.series.phase(frame), "frame": number, "quality": recording.quality}
        yield _names(patient, result.series, frame) | described | metrics


def _series(result: Measurement) -> dict[str, object]:
    beat, labelled = result.beat, result.series.beat()
    timed = result.series.is_video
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
    pixel = np.prod(result.series.spacing or np.nan) / 100
    areas = {"frame": range(len(result.areas)), "area_px": result.areas, "area_cm2": result.areas * pixel}
    return pd.DataFrame(_names(patient, result.series) | areas)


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
    contractions = [each.contraction for each in results if each.contraction]
    reference = volumes_and_ef([found for each in results if (found := reference_contraction(each.series))])
    used = [each for each in results if any(each.contraction is chosen for chosen in measured(contractions))]
    leading, function = _series(results[0]), volumes_and_ef(contractions)
    return {
        "patient_id": patient,
        "exam_id": results[0].series.first.exam_id,
        **function,
        "implausible_ef": int(is_implausible(function["ef_percent"])),
        **{name: leading[name] for name in ("ed_frame", "es_frame", "jitter")},
        "beats": min((each.beat.beats for each in used if each.beat), default=0),
        "largest_jump": pd.Series([_series(each)["largest_jump"] for each in used], dtype=float).max(),
        "empty_frames": sum(int((each.areas == 0).sum()) for each in results),
        **{f"reference_{name}": value for name, value in reference.items()},
    }
