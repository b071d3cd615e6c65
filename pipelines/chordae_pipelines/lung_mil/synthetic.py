"""A seeded synthetic lung ultrasound cohort, whose finding shows at only some of a patient's sites."""

from datetime import date, timedelta
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from chordae.core.forks import map_in_forks
from chordae.recordings.writing import write_video
from chordae.tables.writing import write_table
from chordae_pipelines.lung_mil.phantom import draw_clip

SITES = ("L1", "L2", "L3", "R1", "R2", "R3")
PREVALENCE = 0.45
_SUFFIX_SHARES = {".mp4": 0.7, ".avi": 0.1, ".png": 0.1, ".jpg": 0.1}
_VIDEOS = (".mp4", ".avi")
_FRAME_SIZES = ((96, 128), (112, 144), (112, 160))
# Two independent covariates, each shifted by this many standard deviations, give an AUROC of 0.75.
_SHIFT = 0.675
_MISSING_SHARE = 0.04
_GOLDEN_RATIO = (1 + 5**0.5) / 2


def synthesise(folder: Path, patients: int = 120, seed: int = 0) -> None:
    """Write recordings and `manifest.csv`. A larger cohort of the same seed starts with the same patients."""
    (folder / "recordings").mkdir(parents=True, exist_ok=True)
    cohort = np.random.default_rng(seed)
    start = cohort.random()
    numbered = list(enumerate(_identifiers(cohort, patients)))
    rows = map_in_forks(partial(_patient, folder, seed, start), numbered)
    write_table(pd.DataFrame(chain(*rows)), folder / "manifest.csv")


def _patient(folder: Path, seed: int, start: float, numbered: tuple[int, str]) -> list[dict[str, object]]:
    number, patient_id = numbered
    # Steps of the golden ratio keep the prevalence near its target in even the smallest cohort.
    positive = (start + number * _GOLDEN_RATIO) % 1 < PREVALENCE
    rng = np.random.default_rng([seed, number + 1])
    clinical = _clinical(rng, positive)
    recordings = _examine(rng, folder, patient_id, positive)
    return [{"patient_id": patient_id, **each, **clinical, "synthetic": 1} for each in recordings]


def _identifiers(rng: np.random.Generator, count: int) -> list[str]:
    distinct: dict[str, None] = {}
    while len(distinct) < count:
        distinct[f"SYN-{rng.integers(16**6):06X}"] = None
    return list(distinct)


def _clinical(rng: np.random.Generator, positive: bool) -> dict[str, object]:
    fever, inflammation = rng.normal(_SHIFT * positive, size=2)
    measured = rng.random(2) > _MISSING_SHARE
    return {
        "age": int(np.clip(rng.normal(55, 16), 18, 95)),
        "sex": rng.choice(["F", "M"]),
        "temperature": round(37.1 + 0.7 * fever, 1) if measured[0] else None,
        "crp": round(np.exp(3.2 + 0.6 * inflammation), 1) if measured[1] else None,
        "hospital": rng.choice(["North", "Central", "South"]),
    }


def _examine(
    rng: np.random.Generator, folder: Path, patient_id: str, positive: bool
) -> list[dict[str, object]]:
    """Write one patient's recordings. No random draw depends on the label, so no acquisition fact does."""
    acquired_at = date(2023, 1, 1) + timedelta(days=int(rng.integers(730)))
    sites = rng.choice(SITES, rng.integers(4, 7), replace=False).tolist()
    affected = sites[: rng.integers(1, 4)]
    height, width = rng.choice(_FRAME_SIZES)
    rows: list[dict[str, object]] = []
    for site in sorted(sites):
        suffix = str(rng.choice(list(_SUFFIX_SHARES), p=list(_SUFFIX_SHARES.values())))
        frames = int(rng.integers(4, 9)) if suffix in _VIDEOS else 1
        visible = positive and site in affected
        path = f"recordings/{patient_id}_{site}{suffix}"
        _save(draw_clip(rng, frames, height, width, visible), folder / path)
        rows.append(
            {
                "path": path,
                "view": site,
                "acquired_at": acquired_at.isoformat(),
                "finding": int(positive),
                "finding_visible": int(visible),
            }
        )
    return rows


def _save(clip: np.ndarray, path: Path) -> None:
    if path.suffix in _VIDEOS:
        write_video(path, clip)
    else:
        Image.fromarray(clip[0]).save(path, quality=90)
