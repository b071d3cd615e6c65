"""Trains each variant on Ray Train with DeepSpeed: the registered ensemble, and that of any outer fold."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from chordae.cluster.session import ray_session, reusing_ray
from chordae.cohort.manifest import DEVELOPMENT
from chordae.core.console import progress
from chordae.core.files import write_json
from chordae.model.ensemble import Ensemble
from chordae.model.optional.fitting import FitsAfterTraining
from chordae.model.recipe import Recipe
from chordae.model.sharding import map_tasks
from chordae.model.start_record import StartRecord
from chordae.study.choices import fold_folder, read_choices
from chordae.study.context import Context
from chordae.study.stages.prepare_outputs import load_prepared
from chordae.study.stages.warm_sources import Sources
from chordae.training.distributed import epochs_in, finished_training, train_on_ray
from chordae.training.in_process import train_in_process
from chordae.training.plan import TrainingPlan
from chordae.training.resumption import mark_finished


def run(context: Context) -> str:
    study, choices, run_folders = context.study, read_choices(context.results), list[Path]()
    with reusing_ray(), context.output("train") as out:
        for variant in study.variants:
            recipes = {fold: study.recipe(chosen, variant) for fold, chosen in choices.items()}
            # A variant that names the very setting that the search chose finds its run finished.
            plans = dict(_plans(context, recipes, Sources.of(context, variant)))
            _launch(variant, {folder: plan for folder, plan in plans.items() if plan.method.needs_gradients})
            for (fold, recipe), (run_folder, plan) in zip(recipes.items(), plans.items(), strict=True):
                _save(context, recipe, plan, run_folder, out / fold_folder(variant, fold))
            run_folders += plans
    mark_finished(study.name, *run_folders)
    outer = f", on everyone and for each of {len(choices) - 1} outer folds" * (len(choices) > 1)
    records = {name: StartRecord.of_folder(context.results / "train" / name) for name in study.variants}
    starts = [f"  {name}: {record}" for name, record in records.items() if record]
    return "\n".join([f"trained {', '.join(study.variants)}{outer}", *starts])


def _plans(
    context: Context, recipes: dict[int | None, Recipe], sources: Sources
) -> Iterator[tuple[Path, TrainingPlan]]:
    """Each after the folder of its run."""
    code, networks = context.read("code/train.json"), context.read("code/networks.json")
    method = context.study.pipeline.method.load()
    for fold, recipe in recipes.items():
        development = load_prepared(context, [recipe], fold).in_split(DEVELOPMENT)
        plan = TrainingPlan.of(method, recipe, development.examinations(recipe), networks, development.role)
        run_folder = context.workspace.checkpoints / development.training_key(recipe, code)
        yield run_folder, sources.applied_to(plan, development.role)


def _launch(variant: str, plans: dict[Path, TrainingPlan]) -> None:
    if epochs := epochs_in(plans.values()):
        with ray_session(), progress(f"Training {variant}", epochs) as advance:
            train_on_ray(plans, advance)


def _save(context: Context, recipe: Recipe, plan: TrainingPlan, run_folder: Path, folder: Path) -> None:
    trained = finished_training(run_folder) if plan.method.needs_gradients else next(train_in_process(plan))
    folds = [member.fold for member in plan.members]
    ensemble = Ensemble.of(context.study.pipeline, recipe, plan.method.layout, folds, trained.weights)
    if isinstance(plan.method, FitsAfterTraining):  # on a cluster, the head may have no GPU
        (ensemble,) = map_tasks(partial(_concluded, plan), [ensemble])
    ensemble.save(folder)
    write_json(folder / "curves.json", trained.curves)


def _concluded(plan: TrainingPlan, ensemble: Ensemble) -> Ensemble:
    plan.conclude(ensemble.network)
    return ensemble
