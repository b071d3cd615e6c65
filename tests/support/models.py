"""Whole models, trained from raw files in this process: a study's steps without Ray or DVC."""

import numpy as np

from chordae.cohort.cohort import Cohort
from chordae.cohort.datasets import complete_manifest
from chordae.model.drift_reference import training_reference
from chordae.model.ensemble import Ensemble
from chordae.model.method import Examinations
from chordae.model.saved import save_model
from chordae.pipeline import find_pipeline
from chordae.recordings.recording import UnreadableRecordingError
from chordae.study.loading import parse_study
from chordae.study.stages.prepare_outputs import encoder_to_tune
from chordae.study.workspace.presets import SYNTHETIC, preset_params
from chordae.tasks.calibration import fit_calibrators
from chordae.tasks.manifest import examine_manifest
from chordae.tasks.scores import EXAMINATIONS
from chordae.training.in_process import train_in_process
from chordae.training.plan import TrainingPlan


def small_study(pipeline, dataset=SYNTHETIC, **sections):
    params = preset_params(find_pipeline(pipeline), "small", dataset)
    for name, values in sections.items():
        params[name].update(values)
    return parse_study(pipeline, params)


def train_whole_model(folder, study, table, files):
    """Every readable examination of `table` is for development. Returns their cohort."""
    recipe, data = study.recipe({}), study.data
    covariates = list(dict.fromkeys([*data.covariates, *recipe.model.covariates(data)]))
    table = complete_manifest(study.pipeline, table, files, data, covariates)
    cohort = Cohort.of(examine_manifest(table, files, data, covariates))
    arrays = _arrays(folder, study, cohort.sources(files))
    cohort = cohort.without(~cohort.recordings["sha256"].isin(arrays))
    exams = cohort.examinations
    in_order = exams.sort_values([*data.labels, "patient_id"])["patient_id"].unique()
    exams["fold"] = exams["patient_id"].map(
        dict(zip(in_order, np.arange(len(in_order)) % study.split.folds, strict=True))
    )
    development = Examinations(
        cohort, arrays, data, encoder=encoder_to_tune(recipe.model.representation, study.prepare, arrays)
    )

    problem = TrainingPlan.of(study.pipeline.method.load(), recipe, development)
    *_, trained = train_in_process(problem)
    folds = [member.fold for member in problem.members]
    ensemble = Ensemble.of(study.pipeline, recipe, problem.method.layout, folds, trained.weights)
    problem.conclude(ensemble.network)

    raw, tables = ensemble.predict(Examinations(cohort.where(exams["fold"].isin(folds)), arrays, data))
    noise = (
        ensemble.noise(development)
        if len(set(folds)) > 2 and ensemble.has_noise
        else exams.set_index("exam_id")[[]]
    )
    operating = fit_calibrators(
        raw.join(noise, on="exam_id"), ensemble.method.predicted, study.decision.sensitivity
    )
    save_model(folder, study, ensemble, operating, exams, tables.get(EXAMINATIONS, raw))
    training_reference(study.pipeline, ensemble, development, (raw, tables), operating).save(folder)
    return cohort


def _arrays(folder, study, sources):
    representation, arrays = study.pipeline.representation.load(), {}
    folder.mkdir(parents=True, exist_ok=True)
    representation.pack(study.recipe({}).model.representation, folder)
    prepare = representation.unpack(folder, study.prepare)
    for sha256, path in sources.items():
        try:
            arrays[sha256] = prepare(path)
        except UnreadableRecordingError:
            continue
    return arrays
