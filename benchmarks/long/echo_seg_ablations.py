"""echo-seg's ablations, on development patients alone, at a size that two cores can train.

Arguments: `temporal`, or `pretraining CAMUS_FOLDER`.
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import pandas as pd

from chordae.cohort.cohort import Cohort
from chordae.cohort.datasets import read_dataset
from chordae.cohort.manifest import DEVELOPMENT
from chordae.cohort.splitting import extend_ledger
from chordae.evaluation.names import MAIN
from chordae.model.ensemble import Ensemble
from chordae.model.method import Examinations
from chordae.report import formatting as text
from chordae.study.loading import parse_study
from chordae.study.params import Study
from chordae.study.workspace.presets import dataset_changes, preset_params
from chordae.tasks.comparison import compare_variants
from chordae.tasks.evaluation_options import EvaluationOptions
from chordae.tasks.manifest import examine_manifest
from chordae.tasks.predictions import Predictions
from chordae.tasks.scores import EXAMINATIONS
from chordae.training.in_process import train_in_process
from chordae.training.plan import TrainingPlan
from chordae_pipelines.echo_seg import pipeline
from chordae_pipelines.echo_seg.grey_frames import decode

TEMPORAL = ("no-stlsf", "tsg-only", "stg-only")
PRETRAINING = ("no-pretraining", "super-resolution", "deblurring", "denoising", "masked-frequency")


def study_of(dataset: str, variants: tuple[str, ...], **changes: dict) -> Study:
    """The small CISR-Net at 64 pixels, with these of the paper preset's variants."""
    params, paper = (preset_params(pipeline, preset, dataset) for preset in ("small", "paper"))
    params["variants"] = {name: paper["variants"][name] for name in variants}
    params["evaluate"]["contrasts"], params["prepare"]["size"], params["train"]["threads"] = [], 64, 1
    synthetic = dataset_changes(pipeline, "synthetic")
    params["model"].update(synthetic["model"], widths=params["model"]["widths"])
    params["train"].update(synthetic["train"], warmup_epochs=2, batch_size=4, patience=60)
    for section, values in changes.items():
        params[section].update(values)
    return parse_study("ablations", params)


def development(study: Study, folder: Path) -> Examinations:
    manifest = examine_manifest(
        read_dataset(pipeline, study.data.dataset, folder).table, folder, study.data, ()
    )
    ledger = extend_ledger(
        None, manifest.rows.assign(sha256=manifest.files["sha256"].to_numpy()), (), study.split
    )
    cohort = Cohort.of(manifest)
    cohort.examinations["fold"] = cohort.examinations["patient_id"].map(ledger.folds)
    cohort = cohort.where(cohort.examinations["patient_id"].map(ledger.splits) == DEVELOPMENT)
    return Examinations(
        cohort, {key: decode(path, study.prepare) for key, path in cohort.sources(folder).items()}, study.data
    )


def ablate(study: Study, examinations: Examinations) -> None:
    starts, frames = {None: {}}, []
    for name, recipe in study.pretexts().items():
        *_, last = train_in_process(TrainingPlan.of(pipeline.pretraining.load(), recipe, examinations))
        starts[name] = {key: tensor.numpy() for key, tensor in last.weights.items()}
    validation = replace(
        examinations, cohort=examinations.cohort.where(examinations.cohort.examinations["fold"] == 0)
    )
    for variant in study.variants:
        recipe = study.recipe({}, variant)
        started = replace(examinations, pretrained=starts[recipe.pretext])
        plan = TrainingPlan.of(pipeline.method.load(), recipe, started)
        *_, last = train_in_process(plan)
        rows, tables = Ensemble.of(pipeline, recipe, plan.method.layout, [0], last.weights).predict(
            validation
        )
        frames.append(rows.assign(variant=variant))
        figures = f"Dice {rows['dice'].mean():.4f}, HD95 {rows['hd95_mm'].mean():.2f} mm"
        print(
            f"{variant:<17} {figures}, jitter {text.percent(tables[EXAMINATIONS]['jitter'].mean(), 2)}",
            flush=True,
        )
    table = Predictions.of(pd.concat(frames, ignore_index=True))
    pairs = [(variant, MAIN) for variant in study.variants if variant != MAIN]
    print(f"Against {MAIN}, on {len(validation)} validation patients:")
    for each in compare_variants(table, pairs, EvaluationOptions()).contrasts:
        print(
            f"{each.variant_a:<17} {each.metric:<8} {text.estimate(each.difference, 4, signed=True)}, "
            f"Holm's p {text.p_value(each.p_holm)}"
        )


if __name__ == "__main__":
    if sys.argv[1] == "temporal":
        with tempfile.TemporaryDirectory() as scratch:
            pipeline.synthesise.load()(Path(scratch), patients=150)
            study = study_of(
                "synthetic",
                TEMPORAL,
                split={"folds": 3, "test_share": 0.01},
                train={"patience": None, "epochs": 8},
            )
            ablate(study, development(study, Path(scratch)))
    else:
        study = study_of(
            "camus",
            PRETRAINING,
            pretrain={"epochs": 3},
            train={"epochs": 8, "warmup_epochs": 1, "patience": None},
        )
        ablate(study, development(study, Path(sys.argv[2])))
