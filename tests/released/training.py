"""What this code trains from the parameters of a release's workspace, on a made-up cohort."""

from dataclasses import replace

import numpy as np
import pandas as pd

from chordae.cohort.cohort import Cohort
from chordae.cohort.manifest import read_manifest
from chordae.model.method import Examinations
from chordae.study.loading import load_study
from chordae.tasks.manifest import examine_manifest
from chordae.training.in_process import train_in_process
from chordae.training.plan import TrainingPlan

_PATIENTS, _FOLDS = 12, 3
_STORED = {  # what the store holds of a recording
    "lung-mil": ((2, 16), np.float32),
    "echo-hmil": ((8, 32, 32, 3), np.uint8),
    "ecg-shd": ((12, 2500), np.float32),
    "echo-seg": ((32, 64, 64, 1), np.uint8),
}


def made_up_cohort(stored, study):
    """Each recording is noise, under the facts and any mask of the release's sample."""
    rng, places, data = np.random.default_rng(0), np.arange(_PATIENTS), study.data
    table = pd.DataFrame({"patient_id": places.astype(str), "exam_id": places.astype(str)})
    for name in data.covariates:
        table[name] = rng.choice(["female", "male"] if name == "sex" else np.arange(20.0, 90), _PATIENTS)
    for name in data.labels:
        classes = data.classes.get(name)
        table[name] = pd.Categorical.from_codes(places % 4, classes) if classes else places % 2.0
    recordings = pd.DataFrame({"view": ["A4C", "PLAX"], "frames": 8})
    if study.name == "echo-seg":
        files = stored / "recordings" / study.name
        recordings = Cohort.of(examine_manifest(read_manifest(files), files, data, ())).recordings
    recordings = table[["exam_id"]].merge(recordings.drop(columns="exam_id", errors="ignore"), "cross")
    recordings = recordings.drop_duplicates("exam_id") if study.name == "ecg-shd" else recordings
    recordings["sha256"] = recordings["path"] = recordings.index.astype(str)
    shape, kind = _STORED[study.name]
    arrays = {name: rng.uniform(0, 255, shape).astype(kind) for name in recordings["sha256"]}
    return Examinations(Cohort(table.assign(fold=places % _FOLDS), recordings), arrays, data)


def training_of(stored, pipeline):
    """For each pretraining and variant: its parameters, stated or not, and how it begins to learn."""
    study = load_study(stored / "workspace" / "params.yaml", pipeline)
    cohort, found, weights = made_up_cohort(stored, study), [], {}
    runs = {name: (study.pipeline.pretraining, recipe) for name, recipe in study.pretexts().items()}
    runs |= {name: (study.pipeline.method, study.candidates(name)[0]) for name in study.variants}
    for name, (method, recipe) in runs.items():
        started = replace(cohort, pretrained=weights[recipe.pretext]) if recipe.pretext else cohort
        plan = TrainingPlan.of(method.load(), recipe, started)
        # After more than a few steps, another processor's rounding shows.
        brief = recipe.train.model_copy(update={"epochs": 1 if recipe.train.batch_size < 8 else 2})
        *_, last = train_in_process(replace(plan, settings=brief))
        weights[name] = {key: tensor.numpy() for key, tensor in last.weights.items()}
        losses = [each[key] for each in last.curves for key in each if key.endswith("_loss")]
        stated = {part: getattr(recipe, part).model_dump(mode="json") for part in ("model", "train")}
        found.append({"parameters": stated, "learnt": losses or last.scores[0][:, 0].tolist()})
    return found
