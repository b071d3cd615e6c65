"""Runs a script of peers/ on the very files and split that a study had, and tabulates what it predicts."""

import subprocess
import sys
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
import SimpleITK
from kept_runs import KeptRuns, Run
from scipy import ndimage

from chordae.cohort.cohort import Cohort
from chordae.evaluation.overlap import frame_metrics

STRUCTURES = {"cavity": 1, "myocardium": 2, "atrium": 3}
_PEERS = Path(__file__).with_name("peers")


def run_peer(runs: KeptRuns, script: list[str], minutes: float, ours: Run) -> tuple[float, pd.DataFrame]:
    """The minutes that it took, and its predictions. It is given no label of the test split."""
    cases, python = _cases(ours), _python(runs)
    is_test = cases["split"] == "test"

    def work(folder: Path) -> None:
        folder.mkdir()
        labels = cases.filter(["mask_path", "age"])[~is_test]
        cases[["path", "split"]].join(labels).to_csv(folder / "cases.csv", index=False)
        arguments = ["cases.csv", "predicted.npy", str(minutes), *script[1:]]
        subprocess.run([python, _PEERS / script[0], *arguments], cwd=folder, check=True, stdout=sys.stderr)

    run = runs.once(f"{'-'.join(script)}-{minutes:g}", work)
    test, predicted = cases[is_test], np.load(run.folder / "predicted.npy")
    if predicted.ndim == 1:
        return run.minutes, test[["patient_id", "exam_id"]].assign(y_age=test["age"], estimate_age=predicted)
    frames = zip(test.itertuples(), predicted, strict=True)
    return run.minutes, pd.DataFrame(row for frame in frames for row in _frame_rows(*frame))


def _cases(ours: Run) -> pd.DataFrame:
    cohort = Cohort.load(ours.results / "prepare")
    cases = cohort.examinations.merge(cohort.recordings, on="exam_id")
    cases["path"] = f"{ours.folder / 'data' / ours.results.name}/" + cases["path"]
    if "annotation" in cases:  # CAMUS keeps each mask beside its frame
        cases["mask_path"] = cases["path"].str.replace(".nii", "_gt.nii")
    return cases


def _frame_rows(case: pd.Series, predicted: np.ndarray) -> Iterator[dict[str, object]]:
    """A peer gets the usual tidying too: only the largest part of each structure is kept."""
    truth = SimpleITK.ReadImage(case.mask_path)
    values, (across, down, *_) = SimpleITK.GetArrayFromImage(truth).squeeze(), truth.GetSpacing()
    for structure, value in STRUCTURES.items():
        parts, _ = ndimage.label(predicted == value)
        largest = parts == 1 + np.bincount(parts.ravel(), minlength=2)[1:].argmax()
        names = {
            "patient_id": case.patient_id,
            "view": case.view,
            "phase": case.phase,
            "structure": structure,
        }
        yield names | frame_metrics(largest, values == value, (down, across))


def _python(runs: KeptRuns) -> Path:
    def install(folder: Path) -> None:
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        wanted = [f"torch=={version('torch')}", "-r", _PEERS / "requirements.txt"]
        subprocess.run([folder / "bin/pip", "install", "--quiet", *wanted], check=True)

    return runs.once("peers", install).folder / "bin/python"
