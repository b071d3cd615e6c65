"""Calibration slopes of five members and of their ensemble: trained on 600 Chapman ECGs, judged on the rest.

Usage: python benchmarks/long/chapman_calibration.py CHAPMAN

The network is the `small` preset of ecg-shd, with no search. It takes about three minutes on one core, and
exits with 1 if a label's slope is further from 1 than its worst member's.
"""

import argparse
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from chordae.cohort.cohort import Cohort
from chordae.cohort.datasets import read_dataset
from chordae.evaluation.logistic import fit_logistic
from chordae.model.ensemble import Ensemble
from chordae.model.inference import score_members
from chordae.model.method import Examinations
from chordae.recordings.recording import UnreadableRecordingError
from chordae.study.loading import parse_study
from chordae.study.params import Study
from chordae.study.workspace.presets import preset_params
from chordae.tasks.binary.scores import operating_points
from chordae.tasks.calibration import fit_calibrators
from chordae.training.in_process import train_in_process
from chordae.training.plan import TrainingPlan
from chordae_pipelines.ecg_shd import pipeline
from chordae_pipelines.ecg_shd.preparation import prepare_file

DATASET, DEVELOPMENT, FOLDS = "physionet-challenge", 600, 5


def divided(folder: Path, study: Study) -> tuple[Examinations, Examinations]:
    """The development ECGs and the new ones, at random."""
    listed = read_dataset(pipeline, DATASET, folder).table.frame.set_index("exam_id", drop=False)
    arrays = {}
    for name, path in listed["path"].items():
        with suppress(UnreadableRecordingError):
            arrays[name] = prepare_file(folder / path, study.prepare)
    shuffled = listed.loc[np.random.default_rng(0).permutation(sorted(arrays))].reset_index(drop=True)
    table = shuffled[["patient_id", "exam_id"]].join(shuffled[list(study.data.labels)].astype(float))
    table["fold"] = np.where(table.index < DEVELOPMENT, table.index % FOLDS, np.nan)
    cohort = Cohort(table, pd.DataFrame({"exam_id": table["exam_id"], "sha256": table["exam_id"]}))
    development, new = (cohort.where(rows) for rows in (table["fold"].notna(), table["fold"].isna()))
    return Examinations(development, arrays, study.data), Examinations(new, arrays, study.data)


def trained(development: Examinations, study: Study) -> Ensemble:
    recipe = study.recipe({})
    problem = TrainingPlan.of(pipeline.method.load(), recipe, development)
    *_, last = train_in_process(problem)
    return Ensemble.of(pipeline, recipe, problem.method.layout, list(range(FOLDS)), last.weights)


def holds(ensemble: Ensemble, development: Examinations, new: Examinations) -> bool:
    """A member is judged under the line that was fitted for single members."""
    labels, out_of_fold = new.data.labels, ensemble.predict(development)[0]
    with_noise = out_of_fold.join(ensemble.noise(development), on="exam_id")
    shipped, plain = (
        operating_points(fit_calibrators(rows, new.data.targets, 0.9)) for rows in (with_noise, out_of_fold)
    )
    scores = score_members(ensemble.method, ensemble.network, new, np.full((FOLDS, len(new)), 1 / FOLDS))
    pooled = ensemble.predict(new)[0]
    held = []
    for place, label in enumerate(labels):
        y, members = new.cohort.examinations[label].to_numpy(), scores.members[..., place]
        slope = fit_logistic(y, shipped[label].log_odds(pooled[f"p_{label}"]))[1]
        *own, of_mean = (
            fit_logistic(y, plain[label].log_odds(raw))[1] for raw in (*members, members.mean(axis=0))
        )
        print(
            f"{label}, {y.sum():.0f} cases in {len(y)}: ensemble {slope:.2f}, members {min(own):.2f} to "
            f"{max(own):.2f}, their mean probability {of_mean:.2f}"
        )
        held.append(abs(slope - 1) <= np.abs(np.subtract(own, 1)).max())
    return all(held)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chapman", type=Path, help="the folder of 1,000 records")
    params = preset_params(pipeline, "small", DATASET)
    params["train"]["fold_models"] = None
    study = parse_study("chapman", params | {"search": {}})
    development, new = divided(parser.parse_args().chapman, study)
    sys.exit(not holds(trained(development, study), development, new))
