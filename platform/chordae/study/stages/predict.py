"""Scores every held-out examination with every variant, and assembles the whole model from the main one."""

import shutil
from collections import defaultdict
from functools import partial

import pandas as pd

from chordae.cohort.manifest import DEVELOPMENT, TEST
from chordae.core.errors import InputError
from chordae.core.workspace import KEYS_FILE
from chordae.evaluation.names import MAIN
from chordae.evaluation.threshold import TARGET_SENSITIVITY
from chordae.model.chunk_scorer import caption_for
from chordae.model.decisions import decided, thresholds_of
from chordae.model.drift_reference import training_reference
from chordae.model.ensemble import Ensemble
from chordae.model.method import EXAMINATIONS, Method, Pictures
from chordae.model.saved import save_model
from chordae.model.sharding import map_tasks, shards_of
from chordae.study.context import Context
from chordae.study.stages.prepared import Prepared, load_prepared, restore
from chordae.tables.writing import write_table
from chordae.tasks.calibrators import Calibrators, fit_calibrators, operating_points
from chordae.tasks.masks.frames import in_one_unit
from chordae.tasks.predictions import Predictions


def run(context: Context) -> str:
    study, trained = context.study, context.results / "train"
    ensembles = {variant: Ensemble.load(study.pipeline, trained / variant) for variant in study.variants}
    prepared = load_prepared(context, [ensemble.recipe for ensemble in ensembles.values()])
    if packed := ensembles[MAIN].recipe.model.representation:
        restore(context, prepared, packed)  # the model must carry the very weights that it was trained on
    tables = _score(ensembles, prepared)
    rows = {
        variant: _with_noise(
            tables["predictions"][tables["predictions"]["variant"] == variant], own, prepared
        )
        for variant, own in ensembles.items()
    }
    operating = {variant: _fitted(own, study.decision.sensitivity) for variant, own in rows.items()}
    with_calls = (
        _decided(ensembles[variant].method, own, operating[variant]) for variant, own in rows.items()
    )
    predictions = tables["predictions"] = in_one_unit(pd.concat(with_calls))
    if points := operating_points(operating[MAIN]):
        predictions[TARGET_SENSITIVITY] = study.decision.sensitivity
    main = predictions[predictions["variant"] == MAIN]
    given = (
        tables[EXAMINATIONS].filter(regex="^(?!reference_)")
        if study.data.masks
        else main.dropna(axis="columns", how="all").filter(regex="^(?!noise_)")
    )
    outputs = given.drop(
        columns=[*_context_columns(prepared), "variant", TARGET_SENSITIVITY], errors="ignore"
    )
    with context.output("predictions") as out, context.output("model") as model:
        for name, table in tables.items():
            write_table(table, out / f"{name}.csv")
        # The gate may find `prepare` run again since, with other settings.
        shutil.copyfile(context.results / "prepare" / KEYS_FILE, out / KEYS_FILE)
        predictions.to_parquet(out / "predictions.parquet")
        if study.data.masks:
            tables[EXAMINATIONS].to_parquet(out / f"{EXAMINATIONS}.parquet")
        caption = caption_for(synthetic=bool(main["synthetic"].any()))
        test = prepared.in_split(TEST).examinations(ensembles[MAIN].recipe)
        pictures = Pictures(out / "overlays", caption, context.data, study.prepare)
        ensembles[MAIN].method.exhibit(ensembles[MAIN].network, test, main[main["split"] == TEST], pictures)
        save_model(model, study, ensembles[MAIN], operating[MAIN], prepared.cohort.examinations, outputs)
        development = prepared.in_split(DEVELOPMENT).examinations(ensembles[MAIN].recipe)
        scored = main, {name: table[table["variant"] == MAIN] for name, table in tables.items()}
        goal = ensembles[MAIN].method.goal
        trials = [own["curves"][-1][goal] for own in context.read("tune/trials.json") if own["curves"]]
        training_reference(
            study.pipeline, ensembles[MAIN], development, scored, operating[MAIN], trials
        ).save(model)
    warnings = [f"warning: {label}: {point.shortfall}" for label, point in points.items() if point.shortfall]
    return "\n".join([f"{predictions['exam_id'].nunique()} examinations scored", *warnings])


def _score(ensembles: dict[str, Ensemble], prepared: Prepared) -> dict[str, pd.DataFrame]:
    """The predictions, and each table of explanations."""
    tasks = [
        (variant, share)
        for variant, ensemble in ensembles.items()
        # Apart, so that not even the rounding of a development score depends on a test patient.
        for held_out in (prepared.in_folds(ensemble.folds), prepared.in_split(TEST))
        for share in shards_of(held_out.examinations(ensemble.recipe), ensemble.method.cases_at_once)
    ]
    outcomes = map_tasks(lambda task: ensembles[task[0]].predict(task[1]), tasks)
    context = prepared.cohort.examinations.set_index("exam_id")[_context_columns(prepared)]
    parts: dict[str, list[pd.DataFrame]] = defaultdict(list)
    for (variant, _), (scores, explanations) in zip(tasks, outcomes, strict=True):
        for name, table in {"predictions": scores, **explanations}.items():
            table = table.join(context, on="exam_id") if name in ("predictions", EXAMINATIONS) else table
            parts[name].append(table.assign(variant=variant))
    return {name: pd.concat(frames).drop_duplicates(ignore_index=True) for name, frames in parts.items()}


def _context_columns(prepared: Prepared) -> list[str]:
    return ["split", "fold", "synthetic", *prepared.data.covariates]


def _with_noise(rows: pd.DataFrame, ensemble: Ensemble, prepared: Prepared) -> pd.DataFrame:
    """Development rows say how much noisier they are than the ensemble, so the table gives its calibrator."""
    if prepared.data.masks or len(set(ensemble.folds)) == 1:
        return rows
    development = prepared.in_split(DEVELOPMENT).examinations(ensemble.recipe)
    of_share = partial(ensemble.noise, every_fold=development.cohort.examinations["fold"].unique().tolist())
    noise = pd.concat(map_tasks(of_share, shards_of(development, ensemble.method.cases_at_once)))
    # With two folds' members, some patients are known to one and new to the other.
    return rows.join(noise.fillna(noise.median()).dropna(axis="columns"), on="exam_id")


def _decided(method: Method, rows: pd.DataFrame, operating: Calibrators) -> pd.DataFrame:
    """With any decision that the method builds on its binary calls. Those calls follow from the scores."""
    thresholds = thresholds_of(operating)
    return decided(method, thresholds, rows).drop(columns=[f"call_{label}" for label in thresholds])


def _fitted(rows: pd.DataFrame, sensitivity: float) -> Calibrators:
    labels = Predictions.of(rows).labels
    fitted = fit_calibrators(rows[rows["split"] == DEVELOPMENT], labels, sensitivity)
    if unfit := [label for label, classes in labels.items() if not classes and label not in fitted]:
        raise InputError(
            f"the reported folds hold one class of {unfit[0]!r}, too few to fit its calibrator and "
            "threshold. Raise train.fold_models, or add patients."
        )
    return fitted
