"""Small cohorts of clips, for tests of echo-hmil that need no workspace."""

import numpy as np
import pandas as pd

from chordae.cohort.cohort import Cohort
from chordae.model.method import Examinations, with_targets
from chordae.model.recipe import Recipe, Training
from chordae.tasks.data import Data
from chordae.training.plan import TrainingPlan
from chordae_pipelines.echo_hmil.method import EchoMethod
from chordae_pipelines.echo_hmil.params import EchoParams

CLASSES = ("Normal", "VSD", "ASD", "PDA")
DATA = Data(labels=("diagnosis",), classes={"diagnosis": CLASSES})


def noise_cohort(clip_counts, diagnoses=None, shape=(5, 16, 16, 3)):
    """One examination of random clips for each count. Folds alternate after each round of the classes."""
    rng, places = np.random.default_rng(0), np.arange(len(clip_counts))
    ids = [f"E{place:03d}" for place in places]
    codes = places % len(CLASSES) if diagnoses is None else diagnoses
    table = pd.DataFrame(
        {
            "patient_id": ids,
            "exam_id": ids,
            "fold": places // len(CLASSES) % 2,
            "diagnosis": pd.Categorical.from_codes(codes, CLASSES),
        }
    )
    rows = [
        {"exam_id": exam, "view": f"V{clip % 3}", "path": f"{exam}-{clip}", "sha256": f"{exam}-{clip:03d}"}
        for exam, count in zip(ids, clip_counts, strict=True)
        for clip in range(count)
    ]
    arrays = {row["sha256"]: rng.integers(256, size=shape, dtype=np.uint8) for row in rows}
    return Examinations(Cohort(table, pd.DataFrame(rows)), arrays, DATA)


def params(**changes):
    narrow = {"backbone": "r2plus1d_18", "narrow": True, "clips": 6, "frames": 4, "attention_width": 32}
    return EchoParams(**narrow | changes)


def untrained(examinations, **changes):
    chosen = params(**changes)
    method = EchoMethod(
        chosen, with_targets(EchoMethod.layout_for(chosen, examinations), EchoMethod, examinations.data)
    )
    return method, method.network([0]).eval()


def problem(examinations, model=None, **train):
    settings = Training(**{"epochs": 1, "batch_size": 4, "fold_models": 1} | train)
    return TrainingPlan.of(EchoMethod, Recipe(params(**model or {}), settings), examinations)
