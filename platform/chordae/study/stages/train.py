"""Trains each variant on Ray Train with DeepSpeed."""

import shutil
from functools import partial
from pathlib import Path

from chordae.cluster.session import ray_session, reusing_ray
from chordae.cohort.manifest import DEVELOPMENT
from chordae.core.console import progress
from chordae.core.files import write_json
from chordae.model.ensemble import Ensemble
from chordae.model.optional.fitting import FitsAfterTraining
from chordae.model.sharding import map_tasks
from chordae.study.context import Context
from chordae.study.stages.prepare_outputs import load_prepared
from chordae.training.distributed import train_on_ray
from chordae.training.in_process import train_in_process
from chordae.training.plan import TrainingPlan
from chordae.training.resumption import mark_finished
from chordae.training.state import TrainingState


def run(context: Context) -> str:
    study, chosen = context.study, context.read("tune/chosen.json")
    recipes = {variant: study.recipe(chosen, variant) for variant in study.variants}
    development = load_prepared(context, list(recipes.values())).in_split(DEVELOPMENT)
    code, networks = context.read("code/train.json"), context.read("code/networks.json")
    method = study.pipeline.method.load()
    run_folders = {
        variant: context.workspace.checkpoints / development.training_key(recipe, code)
        for variant, recipe in recipes.items()
    }
    with reusing_ray(), context.output("train") as out:
        for variant, recipe in recipes.items():
            # A variant may name the very setting that the search then chose.
            if (twin := next(name for name, other in recipes.items() if other == recipe)) != variant:
                shutil.copytree(out / twin, out / variant)
                continue
            plan = TrainingPlan.of(method, recipe, development.examinations(recipe), networks)
            trained = _train(variant, plan, run_folders[variant])
            folds = [member.fold for member in plan.members]
            ensemble = Ensemble.of(study.pipeline, recipe, plan.method.layout, folds, trained.weights)
            if isinstance(plan.method, FitsAfterTraining):  # on a cluster, the head may have no GPU
                (ensemble,) = map_tasks(partial(_concluded, plan), [ensemble])
            ensemble.save(out / variant)
            write_json(out / variant / "curves.json", trained.curves)
    mark_finished(study.name, *run_folders.values())
    return f"trained {', '.join(recipes)}"


def _train(variant: str, plan: TrainingPlan, run_folder: Path) -> TrainingState:
    if not plan.method.needs_gradients:
        return next(train_in_process(plan))
    with ray_session(), progress(f"Training {variant}", plan.settings.epochs) as advance:
        return train_on_ray(plan, run_folder, advance)


def _concluded(plan: TrainingPlan, ensemble: Ensemble) -> Ensemble:
    plan.conclude(ensemble.network)
    return ensemble
