"""Tries changes to a study's settings on its development patients. It never reads a test patient's file.

    cd WORKSPACE && dvc repro split
    python CLONE/benchmarks/long/development.py '{}' '{prepare.size: 96, train.epochs: 9}'

Each argument is one trial. It prints the figures of the folds that the members report, and the CPU time.
"""

import sys
import time
from dataclasses import replace
from pathlib import Path

import pandas as pd
from ruamel.yaml import YAML

from chordae.cohort import eligibility
from chordae.cohort.cohort import Cohort
from chordae.cohort.manifest import DEVELOPMENT
from chordae.core.params_file import read_params
from chordae.core.workspace import Workspace
from chordae.model.ensemble import Ensemble
from chordae.model.method import Examinations
from chordae.model.recipe import Recipe
from chordae.model.representation import StoredArrays
from chordae.study.context import Context
from chordae.study.loading import parse_study
from chordae.study.planning.choice import apply
from chordae.study.stages.prepare_outputs import encoder_to_tune
from chordae.tasks.scores import EXAMINATIONS
from chordae.training.in_process import train_in_process
from chordae.training.plan import TrainingPlan


def development(context: Context, recipe: Recipe) -> Examinations:
    study, store, name = context.study, context.workspace.store(), recipe.model.representation
    cohort = Cohort.load(context.results / "split" / "cohort")
    cohort = cohort.without(cohort.recordings["unreadable"].notna() | eligibility.duplicates(cohort).notna())
    cohort = cohort.where(cohort.examinations["split"] == DEVELOPMENT)
    stored = study.pipeline.representation.load().store(
        cohort.sources(context.data), [name], study.prepare, store
    )
    cohort = cohort.without(cohort.recordings["sha256"].isin(stored.unreadable))
    arrays = StoredArrays(store, stored.keys[name])
    return Examinations(cohort, arrays, study.data, {}, encoder_to_tune(name, study.prepare, arrays))


def of_masks(ensemble: Ensemble, validation: Examinations) -> dict[str, float]:
    rows, tables = ensemble.predict(validation)
    means = rows.groupby("structure", sort=False)[["dice", "hd95_mm"]].mean().stack()
    errors = tables[EXAMINATIONS]["ef_percent"] - tables[EXAMINATIONS]["reference_ef_percent"]
    figures = {" ".join(names): value for names, value in means.items()}
    return figures | {"ef bias": errors.mean(), "ef limits ±": 1.96 * errors.std()}


def trial(changes: str) -> pd.Series:
    ((name, params),) = read_params(Path("params.yaml")).items()
    apply(YAML(typ="safe").load(changes), params)
    study = parse_study(name, params)
    recipe, started = study.recipe({}), time.process_time()
    examinations = development(Context(Workspace(Path.cwd()), study), recipe)
    plan = TrainingPlan.of(study.pipeline.method.load(), recipe, examinations)
    *_, last = train_in_process(plan)
    figures = last.curves[-1] | {"cpu minutes": (time.process_time() - started) / 60}
    if study.pipeline.segments:
        folds, cohort = [member.fold for member in plan.members], examinations.cohort
        ensemble = Ensemble.of(study.pipeline, recipe, plan.method.layout, folds, last.weights)
        reported = cohort.where(cohort.examinations["fold"].isin(folds))
        figures |= of_masks(ensemble, replace(examinations, cohort=reported))
    return pd.Series(figures)


if __name__ == "__main__":
    for changes in sys.argv[1:]:
        print(changes, ", ".join(f"{name} {value:.4g}" for name, value in trial(changes).items()), flush=True)
