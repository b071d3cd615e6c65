"""Small cohorts of clips, for tests of echo-hmil that need no workspace."""

from dataclasses import replace

import numpy as np
import pandas as pd
import torch

from chordae.cohort.cohort import Cohort
from chordae.encoders.encoder import Preprocessing, frozen_encoder
from chordae.encoders.front import front_of
from chordae.encoders.timm_models import build_timm
from chordae.model.method import Examinations, with_targets
from chordae.model.recipe import Recipe, Training
from chordae.model.tuned_encoder import PretrainedEncoder
from chordae.tasks.data import Data
from chordae.training.plan import TrainingPlan
from chordae_pipelines.echo_hmil.method import EchoMethod
from chordae_pipelines.echo_hmil.params import EchoParams

CLASSES = ("Normal", "VSD", "ASD", "PDA")
DATA = Data(labels=("diagnosis",), classes={"diagnosis": CLASSES})
FRACTION = Data(labels=("ef",), tasks={"ef": "number"})
MOTION = {"backbone": "motion:resnet18.a1_in1k", "frames": 2, "rotation": 10, "zoom": 0.1}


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
    return Examinations(Cohort(table, pd.DataFrame(rows).assign(frames=shape[0])), arrays, DATA)


def shrinking_discs(count):
    """Two stills, in either order, of a dark disc in speckle. The label is how much it shrinks."""
    examinations, rng = noise_cohort([2] * count), np.random.default_rng(0)
    table, recordings = examinations.cohort.examinations, examinations.cohort.recordings
    table["ef"], distance = rng.uniform(10, 80, count), np.hypot(*np.mgrid[-24:24, -24:24])
    areas = rng.uniform(200, 900, (count, 1)) * np.c_[np.ones(count), 1 - table["ef"] / 100]
    radii = np.sqrt(rng.permuted(areas, axis=1).ravel() / np.pi)
    stills = (distance > radii[:, None, None]) * rng.integers(100, 200, (2 * count, 48, 48))
    arrays = dict(zip(recordings["sha256"], np.uint8(stills)[:, None, ..., None].repeat(3, -1), strict=True))
    return Examinations(Cohort(table, recordings.assign(view="4CH", frames=1)), arrays, FRACTION)


def before_the_last_layer(examinations):
    """With the clips as the store holds them when a tiny ResNet's last layer is fine-tuned."""
    torch.manual_seed(0)
    whole = frozen_encoder(build_timm("test_resnet"), Preprocessing((0, 0, 0), (1, 1, 1), "bilinear"))
    front = front_of(whole, 1).model
    arrays = {
        name: front(whole.preprocessing.normalised(torch.tensor(clip))).numpy()
        for name, clip in examinations.arrays.items()
    }
    start = PretrainedEncoder.of(whole, 1, 16, next(iter(arrays.values())))
    return replace(examinations, arrays=arrays, encoder=start)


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
