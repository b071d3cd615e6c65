"""Readings as rows: of labelled frames, of every frame, of series and of examinations."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from chordae.model.method import EXAMINATIONS, Tables
from chordae.tasks.masks.frames import FRAME_KEYS, MILLIMETRES, PIXELS
from chordae_pipelines.echo_seg.clinic.beats import largest_jump
from chordae_pipelines.echo_seg.clinic.function import chambers_in, function_of, is_implausible, measured
from chordae_pipelines.echo_seg.clinic.reading import Reading, reference_contraction
from chordae_pipelines.echo_seg.series import Series

SERIES, AREAS = "series", "areas"
_FRAME_COLUMNS = {
    **dict.fromkeys((*FRAME_KEYS, "quality"), "str"),
    "frame": "int64",
    **dict.fromkeys(("dice", *MILLIMETRES, *PIXELS), "float"),
    "failed": "int64",
}


def tables_of(examinations: Sequence[tuple[str, Sequence[Reading]]]) -> Tables:
    """Each examination is its patient, and the readings of its series."""
    each = [(patient, reading) for patient, readings in examinations for reading in readings]
    frames = [row for patient, reading in each for row in _frames(patient, reading)]
    tables = {
        EXAMINATIONS: pd.DataFrame(_examination(patient, readings) for patient, readings in examinations),
        SERIES: pd.DataFrame(_names(patient, reading.series) | _series(reading) for patient, reading in each),
        AREAS: pd.concat([_areas(patient, reading) for patient, reading in each], ignore_index=True),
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


def _frames(patient: str, reading: Reading) -> Iterator[dict[str, object]]:
    for frame, metrics in reading.metrics.items():
        recording, own = reading.series.place(frame)
        described = {"phase": reading.series.phase(frame), "frame": own, "quality": recording.quality}
        yield _names(patient, reading.series, frame) | described | metrics


def _series(reading: Reading) -> dict[str, object]:
    beat, labelled = reading.beat, reading.series.beat()
    timed = reading.series.is_video
    return {
        "path": reading.series.first.path,
        "frames": len(reading.series),
        "ed_frame": float(beat.ed) if beat and timed else np.nan,
        "es_frame": float(beat.es) if beat and timed else np.nan,
        "beats": beat.beats if beat else 0,
        "jitter": reading.jitter,
        "largest_jump": largest_jump(reading.areas) if timed else np.nan,
        "empty_frames": int((reading.areas == 0).sum()),
        "reference_ed_frame": float(labelled[0]) if labelled and timed else np.nan,
        "reference_es_frame": float(labelled[1]) if labelled and timed else np.nan,
    }


def _areas(patient: str, reading: Reading) -> pd.DataFrame:
    pixel = np.prod(reading.series.spacing or np.nan) / 100
    areas = {"frame": range(len(reading.areas)), "area_px": reading.areas, "area_cm2": reading.areas * pixel}
    return pd.DataFrame(_names(patient, reading.series) | areas)


def _examination(patient: str, readings: Sequence[Reading]) -> dict[str, object]:
    """Timings are those of the leading series: the longest that was measured, of four chambers if any is."""
    readings = sorted(
        readings,
        key=lambda each: (
            not each.contraction,
            chambers_in(str(each.series.first.view)) != 4,
            -len(each.series),
        ),
    )
    contractions = [each.contraction for each in readings if each.contraction]
    reference = function_of([own for each in readings if (own := reference_contraction(each.series))])
    used = [each for each in readings if any(each.contraction is own for own in measured(contractions))]
    leading, function = _series(readings[0]), function_of(contractions)
    return {
        "patient_id": patient,
        "exam_id": readings[0].series.first.exam_id,
        **function,
        "implausible_ef": int(is_implausible(function["ef_percent"])),
        **{name: leading[name] for name in ("ed_frame", "es_frame", "jitter")},
        "beats": min((each.beat.beats for each in used if each.beat), default=0),
        "largest_jump": pd.Series([_series(each)["largest_jump"] for each in used], dtype=float).max(),
        "empty_frames": sum(int((each.areas == 0).sum()) for each in readings),
        **{f"reference_{name}": value for name, value in reference.items()},
    }
