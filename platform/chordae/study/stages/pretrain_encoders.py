"""The work of the `pretrain` stage. Each result is also stored, so a new variant repeats none."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
from safetensors.torch import load, save

from chordae.cluster.session import ray_session
from chordae.cohort.manifest import DEVELOPMENT
from chordae.core.console import progress
from chordae.core.files import write_json
from chordae.core.workspace import KEYS_FILE
from chordae.encoders.encoder import frozen_encoder
from chordae.encoders.lineage import recording_digest
from chordae.encoders.saving import save_encoder
from chordae.features.params import save_encoder_preparation
from chordae.model.pretext import Pretext
from chordae.study.context import Context
from chordae.study.stages.prepare_outputs import PRETRAINED_FILE, load_prepared
from chordae.training.distributed import train_on_ray
from chordae.training.plan import TrainingPlan
from chordae.training.resumption import delete_run
from chordae_store import Store, key_of


def pretrain(context: Context) -> str:
    study, recipes, code = context.study, context.study.pretexts(), context.read("code/pretrain.json")
    assert study.pipeline.pretraining
    development = load_prepared(context, list(recipes.values())).in_split(DEVELOPMENT)
    # Without the masks, so that correcting one repeats nothing.
    recordings = development.cohort.recordings.assign(annotation=None)
    development = replace(development, cohort=replace(development.cohort, recordings=recordings))
    keys, outcomes = {}, []
    with context.output("pretrain") as out:
        for name, recipe in recipes.items():
            plan = TrainingPlan.of(
                study.pipeline.pretraining.load(), recipe, development.examinations(recipe)
            )
            key = development.training_key(recipe, code)
            keys[name] = {file: key_of(training=key, file=file) for file in (PRETRAINED_FILE, "curves.json")}
            if not all(map(development.store.intact, keys[name].values())):
                _train(plan, context.workspace.checkpoints / key, development.store, keys[name])
            (out / name).mkdir()
            for file, stored in keys[name].items():
                (out / name / file).write_bytes(development.store.get(stored).tobytes())
            _save_encoder(plan, study.pipeline_name, out / name)
            curves = json.loads((out / name / "curves.json").read_bytes())
            outcomes.append(
                f"held-out loss from {curves[0]['held_out_loss']:.3g} to {curves[-1]['held_out_loss']:.3g}"
            )
        write_json(out / KEYS_FILE, keys)
    return "; ".join(outcomes)


def _train(plan: TrainingPlan, run_folder: Path, store: Store, keys: dict[str, str]) -> None:
    with ray_session(), progress("Pretraining", plan.settings.epochs) as advance:
        trained = train_on_ray(plan, run_folder, advance)
    weights = save({name: tensor.contiguous() for name, tensor in trained.weights.items()})
    for key, content in zip(keys.values(), (weights, json.dumps(trained.curves).encode()), strict=True):
        store.put(key, np.frombuffer(content, np.uint8), {"kind": "pretraining"})
    delete_run(run_folder)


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
