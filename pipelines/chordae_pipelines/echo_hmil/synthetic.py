"""A seeded synthetic cohort of echo examinations, in which each defect shows in only some views."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw, ImageFont
from pydicom import uid

from chordae.core.forks import map_in_forks
from chordae.recordings.writing import write_video
from chordae.tables.writing import write_table
from chordae_pipelines.echo_hmil.cine_files import FRAME_TIME, write_dicom
from chordae_pipelines.echo_hmil.phantom import DEFECTS, VIEWS, draw_cine

NORMAL = "Normal"
# The paper's Table 2: patients, then clips in the order of VIEWS.
TABLE_2 = {
    NORMAL: (800, (1155, 812, 907, 800, 2108)),
    "VSD": (493, (2424, 666, 1736, 787, 1182)),
    "ASD": (751, (2983, 3781, 3113, 987, 1663)),
    "PDA": (329, (1897, 407, 634, 649, 644)),
}
_ROTA = (NORMAL, "VSD", "ASD", NORMAL, "PDA")
_ALWAYS_RECORDED = ("PSAX-GA", "A4C")
# Each maker's suffix and DICOM encoding. The last exports videos.
_SCANNERS = {
    "Alpha": (".dcm", uid.JPEGBaseline8Bit),
    "Beta": ("", uid.ExplicitVRLittleEndian),
    "Gamma": (".avi", None),
}
_SPECKLE = {"good": 0.5, "poor": 0.9}
_READERS_ACCURACY = {"junior": 0.74, "senior": 0.85}
_Rows = list[dict[str, object]]


@dataclass(frozen=True)
class _Examination:
    """Nothing but the diagnosis, and in a biased cohort the views, depends on the diagnosis."""

    patient_id: str
    exam_id: str
    diagnosis: str
    acquired_at: date
    age: int
    sex: str
    quality: str
    scanner: str
    views: list[str]


def synthesise(folder: Path, patients: int = 200, seed: int = 0, *, acquisition_only: bool = False) -> None:
    """Write recordings, `manifest.csv` and simulated readers' calls in `readers.csv`.

    With `acquisition_only` no heart has a defect, and the classes differ only as in the paper's Table 2: in
    how many clips of each view were recorded. The shortcut audit must warn of such a cohort.
    """
    (folder / "recordings").mkdir(parents=True, exist_ok=True)
    drawn = map_in_forks(partial(_patient, folder, seed, acquisition_only), range(patients))
    write_table(pd.DataFrame(chain(*(clips for clips, _ in drawn))), folder / "manifest.csv")
    write_table(pd.DataFrame(chain(*(calls for _, calls in drawn))), folder / "readers.csv")


def _patient(folder: Path, seed: int, acquisition_only: bool, number: int) -> tuple[_Rows, _Rows]:
    """The clips, and the readers' calls."""
    rng = np.random.default_rng([seed, number])
    exam = _plan(rng, number, acquisition_only)
    clips = list(_record(rng, exam, folder, with_defect=not acquisition_only))
    calls: _Rows = []
    for reader, accuracy in _READERS_ACCURACY.items():
        mistaken = rng.choice([name for name in TABLE_2 if name != exam.diagnosis])
        call = exam.diagnosis if rng.random() < accuracy else mistaken
        calls.append({"exam_id": exam.exam_id, "reader": reader, "call": call})
    return clips, calls


def draw_views(rng: np.random.Generator, diagnosis: str, as_in_table_2: bool) -> list[str]:
    """The view of each clip of one examination."""
    if as_in_table_2:
        patients, clips = TABLE_2[diagnosis]
        counts = rng.poisson(np.array(clips) / patients)
        counts[0] += not counts.any()
    else:
        counts = np.array([view in _ALWAYS_RECORDED or rng.random() < 0.55 for view in VIEWS], int)
        counts *= 1 + (rng.random(len(VIEWS)) < 0.1)
    return np.repeat(list(VIEWS), counts).tolist()


def _plan(rng: np.random.Generator, number: int, as_in_table_2: bool) -> _Examination:
    diagnosis = _ROTA[number % len(_ROTA)]
    return _Examination(
        patient_id=f"SYN-{rng.integers(16**8):08X}",
        exam_id=f"E{rng.integers(16**8):08X}",
        diagnosis=diagnosis,
        acquired_at=date(2023, 1, 1) + timedelta(days=int(rng.integers(730))),
        age=int(rng.integers(1, 70)),
        sex=str(rng.choice(["F", "M"])),
        quality=str(rng.choice(list(_SPECKLE), p=[0.65, 0.35])),
        scanner=str(rng.choice(list(_SCANNERS))),
        views=draw_views(rng, diagnosis, as_in_table_2),
    )


def _record(
    rng: np.random.Generator, exam: _Examination, folder: Path, with_defect: bool
) -> Iterator[dict[str, object]]:
    defect, size = DEFECTS.get(exam.diagnosis) if with_defect else None, rng.uniform(0.45, 1.3)
    suffix, syntax = _SCANNERS[exam.scanner]
    for number, view in enumerate(exam.views, 1):
        shown = defect if defect and view in defect.views else None
        cine, spot = draw_cine(rng, view, int(rng.integers(3, 8)), shown, size, _SPECKLE[exam.quality])
        cine, path = _with_text(cine, exam), f"recordings/{exam.exam_id}-{number}{suffix}"
        if syntax:
            write_dicom(folder / path, cine, syntax, **_tags(exam), ViewName=view)
        else:
            write_video(folder / path, cine, rate=1000 // FRAME_TIME, quantiser=2)
        row, column = np.round(spot, 1) if spot else (None, None)
        described = {name: value for name, value in vars(exam).items() if name not in ("views", "scanner")}
        yield described | {
            "path": path,
            "view": view,
            "defect_row": row,
            "defect_column": column,
            "synthetic": 1,
        }


def _with_text(cine: np.ndarray, exam: _Examination) -> np.ndarray:
    """Burned into a corner, as scanners do. It is for the sector's mask to remove."""
    text = Image.new("L", cine.shape[2:0:-1])
    ImageDraw.Draw(text).text((0, -2), exam.exam_id[-2:], 200, ImageFont.load_default_imagefont())
    return np.maximum(cine, np.asarray(text)[..., None])


def _tags(exam: _Examination) -> dict[str, str]:
    return {
        "PatientID": exam.patient_id,
        "AccessionNumber": exam.exam_id,
        "StudyInstanceUID": uid.generate_uid(entropy_srcs=[exam.exam_id]),
        "StudyDate": f"{exam.acquired_at:%Y%m%d}",
        "Manufacturer": f"Synthetic {exam.scanner}",
    }
