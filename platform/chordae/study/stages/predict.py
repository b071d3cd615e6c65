"""Scores every held-out examination with every variant, and saves the main one as the model."""

import shutil
from collections import defaultdict
from functools import partial
from pathlib import Path

import pandas as pd

from chordae.cohort.manifest import DEVELOPMENT, TEST
from chordae.core.errors import InputError
from chordae.core.workspace import KEYS_FILE
from chordae.evaluation.names import MAIN
from chordae.model.chunked_scoring import caption_for, joined_tables
from chordae.model.drift_reference import training_reference
from chordae.model.ensemble import Ensemble
from chordae.model.method import Pictures
from chordae.model.optional.pictures import DrawsExamples
from chordae.model.saved import save_model
from chordae.model.sharding import map_tasks, shards_of
from chordae.study.context import Context
from chordae.study.stages.prepare_outputs import Prepared, load_prepared, restore
from chordae.tables.writing import write_table
from chordae.tasks.calibration import fit_calibrators, targets_of
from chordae.tasks.outputs import postprocess_predictions
from chordae.tasks.scores import EXAMINATIONS, Calibrators, Scores
from chordae.tasks.search_goal import search_goal

PREDICTIONS = "predictions"
_MAIN_TABLES = {PREDICTIONS, EXAMINATIONS}  # the others are explanations
NamedTables = dict[str, pd.DataFrame]


def run(context: Context) -> str:
    study, trained = context.study, context.results / "train"
    ensembles = {name: Ensemble.load(study.pipeline, trained / name, study.data) for name in study.variants}
    prepared = load_prepared(context, [ensemble.recipe for ensemble in ensembles.values()])
    main, targets = ensembles[MAIN], ensembles[MAIN].method.predicted
    if packed := main.recipe.model.representation:
        restore(context, prepared, packed)  # the model must carry the very weights that it was trained on
    scored = _score(ensembles, prepared)
    calibrators, stored = {}, []
    for variant, ensemble in ensembles.items():
        tables = _with_context(scored[variant], prepared, variant)
        rows = _with_noise(tables[PREDICTIONS], ensemble, prepared)
        development = rows[rows["split"] == DEVELOPMENT]
        calibrators[variant] = fit_calibrators(development, targets, study.decision.sensitivity)
        stored.append(tables | {PREDICTIONS: _with_calls(rows, ensemble, calibrators[variant])})
    tables = joined_tables(stored)
    predictions = tables[PREDICTIONS] = postprocess_predictions(targets, tables[PREDICTIONS])
    with context.output("predictions") as out, context.output("model") as model:
        for name, table in tables.items():
            write_table(table, out / f"{name}.csv")
            if name in _MAIN_TABLES:
                table.to_parquet(out / f"{name}.parquet")
        # The gate may find `prepare` run again since, with other settings.
        shutil.copyfile(context.results / "prepare" / KEYS_FILE, out / KEYS_FILE)
        of_main = {name: table[table["variant"] == MAIN] for name, table in tables.items()}
        _draw_examples(context, main, prepared, of_main[PREDICTIONS], out / "overlays")
        _save(context, main, prepared, calibrators[MAIN], scored[MAIN], of_main, model)
    warnings = [f"warning: {name}: {fit.warning}" for name, fit in calibrators[MAIN].items() if fit.warning]
    return "\n".join([f"{predictions['exam_id'].nunique()} examinations scored", *warnings])


def _score(ensembles: dict[str, Ensemble], prepared: Prepared) -> dict[str, NamedTables]:
    """By variant, the predictions and each table of explanations."""
    tasks = [
        (variant, shard)
        for variant, ensemble in ensembles.items()
        # Apart, so that not even the rounding of a development score depends on a test patient.
        for held_out in (prepared.in_folds(ensemble.folds), prepared.in_split(TEST))
        for shard in shards_of(held_out.examinations(ensemble.recipe), ensemble.method.cases_at_once)
    ]
    outcomes = map_tasks(lambda task: ensembles[task[0]].predict(task[1]), tasks)
    shards: dict[str, list[NamedTables]] = defaultdict(list)
    for (variant, _), (scores, explanations) in zip(tasks, outcomes, strict=True):
        shards[variant].append({PREDICTIONS: scores, **explanations})
    return {variant: joined_tables(tables) for variant, tables in shards.items()}


def _with_context(tables: NamedTables, prepared: Prepared, variant: str) -> NamedTables:
    columns = ["split", "fold", "synthetic", *prepared.data.covariates]
    context = prepared.cohort.examinations.set_index("exam_id")[columns]
    joined = {name: tables[name].join(context, on="exam_id") for name in tables.keys() & _MAIN_TABLES}
    return {name: table.assign(variant=variant) for name, table in (tables | joined).items()}


def _with_noise(rows: pd.DataFrame, ensemble: Ensemble, prepared: Prepared) -> pd.DataFrame:
    """Development rows say how much noisier they are than the ensemble, so the table gives its calibrator."""
    if not ensemble.has_noise:
        return rows
    development = prepared.in_split(DEVELOPMENT).examinations(ensemble.recipe)
    of_shard = partial(ensemble.noise, every_fold=development.cohort.examinations["fold"].unique().tolist())
    noise = pd.concat(map_tasks(of_shard, shards_of(development, ensemble.method.cases_at_once)))
    # With two folds' members, some patients are known to one and new to the other.
    return rows.join(noise.fillna(noise.median()).dropna(axis="columns"), on="exam_id")


def _with_calls(rows: pd.DataFrame, ensemble: Ensemble, calibrators: Calibrators) -> pd.DataFrame:
    parts = [Scores.of(target) for target in ensemble.method.predicted]
    if unfit := [part for part in parts if part.needs_fit and part.target.name not in calibrators]:
        raise InputError(
            f"the reported folds hold one class of {unfit[0].target.name!r}, too few to fit its calibrator "
            "and threshold. Raise train.fold_models, or add patients."
        )
    rows = ensemble.with_calls(calibrators, rows)
    for target in targets_of(calibrators):
        rows = Scores.of(target).study_table(rows, calibrators[target.name])
    return rows


def _draw_examples(
    context: Context, ensemble: Ensemble, prepared: Prepared, rows: pd.DataFrame, folder: Path
) -> None:
    if isinstance(ensemble.method, DrawsExamples):
        caption = caption_for(synthetic=bool(rows["synthetic"].any()))
        pictures = Pictures(folder, caption, context.data, context.study.prepare)
        test = prepared.in_split(TEST).examinations(ensemble.recipe)
        ensemble.method.draw_examples(ensemble.network, test, rows[rows["split"] == TEST], pictures)


def _save(
    context: Context,
    ensemble: Ensemble,
    prepared: Prepared,
    calibrators: Calibrators,
    raw: NamedTables,
    stored: NamedTables,
    folder: Path,
) -> None:
    """The model, with its reference for drift. `raw` is as the ensemble gave it."""
    study, goal = context.study, search_goal(ensemble.method.predicted)
    outputs = ensemble.calibrated_predictions(calibrators, raw.get(EXAMINATIONS, raw[PREDICTIONS]).head(1))
    save_model(folder, study, ensemble, calibrators, prepared.cohort.examinations, outputs)
    development = prepared.in_split(DEVELOPMENT).examinations(ensemble.recipe)
    trials = [trial["curves"][-1][goal.name] for trial in context.read("tune/trials.json") if trial["curves"]]
    out_of_fold = stored[PREDICTIONS], stored
    training_reference(study.pipeline, ensemble, development, out_of_fold, calibrators, trials).save(folder)
