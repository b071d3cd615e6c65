"""Runs the grid and the search on the development folds. Each outer fold makes its own choice."""

from contextlib import nullcontext
from dataclasses import asdict

import pandas as pd

from chordae.cluster.session import ray_session
from chordae.cohort.manifest import DEVELOPMENT
from chordae.core.files import write_json
from chordae.core.workspace import KEYS_FILE
from chordae.evaluation.names import MAIN
from chordae.model.method import Method
from chordae.model.recipe import Recipe
from chordae.study.choices import write_choices
from chordae.study.context import Context
from chordae.study.stages.prepare_outputs import Prepared, load_prepared, outer_folds
from chordae.study.stages.warm_sources import Sources
from chordae.tasks.outputs import postprocess_predictions, prediction_columns, score_columns
from chordae.tasks.search_goal import search_goal
from chordae.training.plan import TrainingPlan
from chordae.training.resumption import mark_finished
from chordae.training.search.grid import fill_grid
from chordae.training.search.optuna_search import best_trial, search
from chordae.training.search.resources import TrialResources
from chordae.training.search.space import Settings
from chordae_store import key_of


def run(context: Context) -> str:
    study = context.study
    space, candidates, outer = study.open_dimensions, study.candidates(), outer_folds(context)
    developments = {
        fold: load_prepared(context, candidates, fold).in_split(DEVELOPMENT) for fold in (None, *outer)
    }
    development = developments[None]
    method = study.pipeline.method.load()
    goal = search_goal(method.predicts(study.data))
    code, networks = context.read("code/tune.json"), context.read("code/networks.json")
    sources = Sources.of(context, MAIN)

    def cold_plan(recipe: Recipe, own: Prepared) -> TrainingPlan:
        return TrainingPlan.of(method, recipe, own.examinations(recipe), networks, own.role)

    def plan_for(point: Settings, outer_fold: int | None = None) -> TrainingPlan:
        own = developments[outer_fold]
        return sources.applied_to(cold_plan(study.recipe(point), own), own.role)

    for fold in (*outer, None):  # one that cannot be trained must stop the study before the others are
        plan_for({}, fold)

    cells = {development.training_key(study.recipe(cell), code): cell for cell in study.grid()}
    resources = TrialResources(
        study.recipe({}).train.threads, study.search.gpus, [each.model for each in candidates]
    ).fitted_to(cold_plan(recipe, development) for recipe in (candidates if space or cells else ()))
    run_folder = context.workspace.checkpoints / key_of(
        recipes=[each.training_key(recipe, code) for each in developments.values() for recipe in candidates],
        space=repr(space),
        search=study.search.model_dump(mode="json"),
    )
    with ray_session() if space else nullcontext():
        trained = fill_grid(plan_for, cells, development.store, resources, context.workspace.checkpoints)
        trials = (
            search(plan_for, space, study.search, goal.name, resources, run_folder, outer) if space else []
        )
    bests = {fold: best_trial(trials, goal.name, goal.tie_break, fold) for fold in developments if trials}
    best = bests.get(None)
    with context.output("tune") as out:
        write_choices(out, {fold: bests[fold].settings if trials else {} for fold in developments})
        write_json(out / "trials.json", [asdict(trial) | {"chosen": trial is best} for trial in trials])
        write_json(out / KEYS_FILE, {"grid": {key: key for key in cells}})
        if cells:
            _grid_scores(method, development, cells).to_parquet(out / "grid.parquet")
    mark_finished(study.name, run_folder)
    grid = [f"{trained} of {len(cells)} grid cells trained"] if cells else []
    found = (
        f"best of {len(trials)} trials has {goal.title} {best.curves[-1][goal.name]:.3f}"
        if best
        else "nothing to search"
    )
    return "; ".join([*grid, found])


def _grid_scores(method: type[Method], development: Prepared, cells: dict[str, Settings]) -> pd.DataFrame:
    """A predictions table, with a column for each setting that the grid varies."""
    table = development.cohort.examinations
    targets, truth = method.predicts(development.data), method.targets(table, development.data)
    keys = table[["patient_id", "exam_id", "fold"]]
    rows = [
        keys.join(prediction_columns(targets, truth, development.store.get(key))).assign(**cell)
        for key, cell in cells.items()
    ]
    return postprocess_predictions(
        targets, pd.concat(rows).dropna(subset=score_columns(targets)[0], ignore_index=True)
    )
