"""A manifest of PTB-XL in which a study may learn from only a few patients, and is tested on all others."""

from pathlib import Path

import numpy as np

from chordae_pipelines.ecg_shd.datasets import ptbxl


def write_manifest(folder: Path, out: Path, patients: int = 100, seed: int = 0) -> Path:
    """`folder` is the unpacked data set. The development patients are drawn from those of a known age."""
    rows = ptbxl.read(folder).table.frame[["patient_id", "exam_id", "path", "age", "sex"]]
    with_age = sorted(set(rows["patient_id"][rows["age"].notna()]))
    drawn = np.random.default_rng(seed).choice(with_age, patients, replace=False)
    rows.assign(
        path=[folder.resolve() / path for path in rows["path"]],
        split=np.where(rows["patient_id"].isin(drawn), "train", "test"),
    ).to_csv(out, index=False)
    return out
