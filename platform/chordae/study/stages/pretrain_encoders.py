"""The work of the `pretrain` stage. Each result is also stored, so a new variant repeats none."""

import json
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors.torch import load, save

from chordae.cluster.session import ray_session
from chordae.cohort.manifest import DEVELOPMENT
from chordae.cohort.patient_sets import recording_digest
from chordae.core.console import progress
from chordae.core.files import write_json
from chordae.core.workspace import KEYS_FILE
from chordae.encoders.encoder import frozen_encoder
from chordae.encoders.saving import save_encoder
from chordae.features.params import save_encoder_preparation
from chordae.model.pretext import Pretext
from chordae.model.recipe import Recipe
from chordae.study.choices import fold_folder
from chordae.study.context import Context
from chordae.study.stages.prepare_outputs import PRETRAINED_FILE, load_prepared, outer_folds
from chordae.training.distributed import epochs_in, finished_training, train_on_ray
from chordae.training.plan import TrainingPlan
from chordae.training.resumption import delete_run
from chordae_store import Store, key_of


def pretrain(context: Context) -> str:
    study, keys, outcomes = context.study, dict[str, dict[str, str]](), []
    with context.output("pretrain") as out:
        for name, recipe in study.pretexts().items():
            runs = {
                fold_folder(name, fold): _run(context, recipe, fold) for fold in (None, *outer_folds(context))
            }
            _train_missing(list(runs.values()), store := context.workspace.store())
            for folder, run in runs.items():
                (out / folder).mkdir()
                keys[folder] = run.keys
                for file, stored in run.keys.items():
                    (out / folder / file).write_bytes(store.get(stored).tobytes())
            _save_encoder(runs[name].plan, study.pipeline_name, out / name)
            curves = json.loads((out / name / "curves.json").read_bytes())
            outcomes.append(
                f"held-out loss from {curves[0]['held_out_loss']:.3g} to {curves[-1]['held_out_loss']:.3g}"
            )
        write_json(out / KEYS_FILE, keys)
    return "; ".join(outcomes)


class _Run(NamedTuple):
    plan: TrainingPlan
    folder: Path
    keys: dict[str, str]  # of its results in the store, by file


def _run(context: Context, recipe: Recipe, outer_fold: int | None) -> _Run:
    pretext = context.study.pipeline.pretraining
    assert pretext
    development = load_prepared(context, [recipe], outer_fold).in_split(DEVELOPMENT)
    # Without the masks, so that correcting one repeats nothing.
    recordings = development.cohort.recordings.assign(annotation=None)
    development = replace(development, cohort=replace(development.cohort, recordings=recordings))
    plan = TrainingPlan.of(pretext.load(), recipe, development.examinations(recipe), role=development.role)
    key = development.training_key(recipe, context.read("code/pretrain.json"))
    keys = {file: key_of(training=key, file=file) for file in (PRETRAINED_FILE, "curves.json")}
    return _Run(plan, context.workspace.checkpoints / key, keys)


def _train_missing(runs: list[_Run], store: Store) -> None:
    if not (missing := [run for run in runs if not all(map(store.intact, run.keys.values()))]):
        return
    with ray_session(), progress("Pretraining", epochs_in(run.plan for run in missing)) as advance:
        train_on_ray({run.folder: run.plan for run in missing}, advance)
    for run in missing:
        trained = finished_training(run.folder)
        weights = save({name: tensor.contiguous() for name, tensor in trained.weights.items()})
        for key, content in zip(
            run.keys.values(), (weights, json.dumps(trained.curves).encode()), strict=True
        ):
            store.put(key, np.frombuffer(content, np.uint8), {"kind": "pretraining"})
        delete_run(run.folder)


def _save_encoder(plan: TrainingPlan, pipeline: str, folder: Path) -> None:
    method, cohort = plan.method, plan.development.cohort
    assert isinstance(method, Pretext)
    network = method.network(range(len(plan.members)))
    network.load_state_dict(load((folder / PRETRAINED_FILE).read_bytes()), strict=True)
    config, encoder = method.encoder(network)
    encoder.architecture = {"library": "pipeline", "name": pipeline, "config": config}
    seen = cohort.where(~cohort.examinations.index.to_series().isin(plan.members[0].reported))
    trained_on = frozenset(map(recording_digest, seen.recordings["sha256"]))
    save_encoder(
        replace(frozen_encoder(encoder, method.preprocessing), trained_on=trained_on),
        folder / "model" / "encoder",
    )
    save_encoder_preparation(folder / "model")
