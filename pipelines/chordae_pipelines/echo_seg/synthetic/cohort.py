"""A cohort of phantoms: two videos a patient, each with masks at ED and ES alone."""

from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from chordae.core.forks import map_in_forks
from chordae.recordings.writing import write_video
from chordae.tables.writing import write_table
from chordae_pipelines.echo_seg.synthetic.phantom import SPACING, Heart, draw_view

VIEWS = ("2CH", "4CH")
# Speckle, and the share of frames with a shadow.
QUALITIES = {"good": (0.5, 0.05), "medium": (0.75, 0.2), "poor": (1.0, 0.4)}
_FRAMES, _FRAMES_A_BEAT = 14, 10


def draw_heart(rng: np.random.Generator, quality: str) -> Heart:
    size = rng.uniform(0.85, 1.15)
    half_widths = {view: 25 * size * rng.uniform(0.9, 1.1) for view in VIEWS}
    return Heart(
        76 * size * rng.uniform(0.95, 1.05), half_widths, rng.uniform(0.25, 0.7), *QUALITIES[quality]
    )


def systole(frames: int, ed: int, frames_a_beat: int = _FRAMES_A_BEAT) -> np.ndarray:
    return 0.5 - 0.5 * np.cos(2 * np.pi * (np.arange(frames) - ed) / frames_a_beat)


def synthesise(folder: Path, patients: int = 80, seed: int = 0) -> None:
    for name in ("videos", "masks"):
        (folder / name).mkdir(parents=True)
    rows = map_in_forks(partial(_patient, folder, seed), range(patients))
    write_table(pd.DataFrame(chain(*rows)), folder / "manifest.csv")


def _patient(folder: Path, seed: int, number: int) -> list[dict[str, object]]:
    return list(_tracings(folder, f"phantom{number + 1:04}", np.random.default_rng([seed, number])))


def _tracings(folder: Path, patient: str, rng: np.random.Generator) -> Iterator[dict[str, object]]:
    quality = str(rng.choice(list(QUALITIES)))
    heart, described = draw_heart(rng, quality), {"age": rng.integers(30, 90), "sex": rng.choice(["F", "M"])}
    for view in VIEWS:
        ed, path = int(rng.integers(3, 6)), f"videos/{patient}_{view}.avi"
        frames, masks = draw_view(rng, heart, view, systole(_FRAMES, ed))
        write_video(folder / path, frames, quantiser=2)
        for phase, frame in {"ED": ed, "ES": ed + _FRAMES_A_BEAT // 2}.items():
            Image.fromarray(masks[frame]).save(folder / (mask_path := f"masks/{patient}_{view}_{phase}.png"))
            yield {
                "patient_id": patient,
                "path": path,
                "view": view,
                "mask_path": mask_path,
                "frame": frame,
                "phase": phase,
                "row_spacing_mm": SPACING[0],
                "column_spacing_mm": SPACING[1],
                "quality": quality,
                **described,
                "synthetic": 1,
            }
