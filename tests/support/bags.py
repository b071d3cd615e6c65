"""Small cohorts of feature bags, for tests of models and training that need no encoder."""

import numpy as np
import pandas as pd

from chordae.cohort.cohort import Cohort
from chordae.model.method import Examinations
from chordae.model.recipe import Recipe, Training
from chordae.study.workspace.presets import SYNTHETIC, dataset_changes
from chordae.tasks.data import Data
from chordae.training.in_process import train_in_process
from chordae.training.plan import TrainingPlan
from chordae_pipelines.lung_mil import pipeline
from chordae_pipelines.lung_mil.method import LungMethod
from chordae_pipelines.lung_mil.params import LungParams

SITES = ["L1", "L2", "L3", "R1", "R2", "R3"]
DATA = Data(labels=("sick",), covariates=("marker", "noise", "sex"))


def demo_settings():
    """The synthetic cohort's `model`, `train` and `search`, for a test's manifest: ResNet-18, searched."""
    changes = dataset_changes(pipeline, SYNTHETIC)
    del changes["model"]["clinical"]
    return {section: changes[section] for section in ("model", "train", "search")}


def bag_cohort(patients=60, folds=3, width=12, seed=0):
    """A sick patient's first recording is shifted in three features, and their marker is raised."""
    rng = np.random.default_rng(seed)
    ids, sick = [f"P{index:04d}" for index in range(patients)], np.arange(patients) // folds % 2
    table = pd.DataFrame(
        {
            "patient_id": ids,
            "exam_id": ids,
            "fold": np.arange(patients) % folds,
            "sick": sick.astype(float),
            "marker": np.where(rng.random(patients) < 0.1, np.nan, 50 + 10 * rng.normal(1.5 * sick)),
            "noise": rng.normal(size=patients),
            "sex": rng.choice(["F", "M"], patients),
        }
    )
    rows, arrays = [], {}
    for patient, is_sick in zip(ids, sick, strict=True):
        for index, site in enumerate(rng.permutation(SITES)[: rng.integers(1, 7)]):
            features = rng.normal(2, 1, (1, width)).astype(np.float32)
            features[:, :3] += 4 * (is_sick and index == 0)
            arrays[f"{patient}-{index}"] = features
            rows.append({"exam_id": patient, "view": str(site), "sha256": f"{patient}-{index}"})
    return Examinations(Cohort(table, pd.DataFrame(rows)), arrays, DATA)


def recipe(model=None, **train):
    settings = {"epochs": 4, "batch_size": 8, "learning_rate": 0.01} | train
    return Recipe(LungParams(**{"hidden": 8} | (model or {})), Training(**settings))


def problem(examinations, model=None, **train):
    return TrainingPlan.of(LungMethod, recipe(model, **train), examinations)


def trained(problem):
    *_, last = train_in_process(problem)
    return last


def with_table(examinations, **columns):
    cohort = examinations.cohort
    table = cohort.examinations.assign(**columns)
    return Examinations(Cohort(table, cohort.recordings), examinations.arrays, examinations.data)
