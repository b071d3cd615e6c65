from pathlib import Path

import numpy as np
import pandas as pd

from chordae.recordings.writing import write_video
from chordae.tables.writing import write_table


def synthesise(folder: Path, patients: int = 80, seed: int = 0) -> None:
    """A ring that beats, less in every other patient. A larger cohort starts with the same patients."""
    folder.mkdir(parents=True, exist_ok=True)
    distance = np.hypot(*np.mgrid[-32:32, -32:32])
    rows = []
    for number in range(patients):
        rng, weak = np.random.default_rng([seed, number]), number % 2
        patient = {"patient_id": f"SYN-{seed}-{number:04}", "weak": weak, "synthetic": 1}
        for clip in range(rng.integers(1, 4)):
            beat = rng.uniform(0, 1.5) + (0 if weak else 2.5)
            radius = rng.uniform(14, 22) + beat * np.sin(np.linspace(0, 2 * np.pi, 8))
            ring = np.exp(-((distance - radius[:, None, None]) ** 2) / 18)
            rows.append(patient | {"path": (name := f"{patient['patient_id']}_{clip}.avi"), "beat": beat})
            write_video(folder / name, (200 * ring + rng.uniform(0, 40, ring.shape)).astype(np.uint8))
    table = pd.DataFrame(rows)
    table["beat"] = table.groupby("patient_id")["beat"].transform("mean").round(2)  # in pixels
    table["vigour"] = np.digitize(table["beat"], [0.75, 2, 3.25])
    write_table(table, folder / "manifest.csv")
