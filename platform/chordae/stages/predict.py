"""Scores every held-out examination with every variant, and assembles the whole model from the main one."""

import shutil
from collections import defaultdict

import pandas as pd

from chordae.cohort.manifest import DEVELOPMENT, TEST
from chordae.errors import InputError
from chordae.evaluation.operating import OperatingPoint, fit_operating_point
from chordae.evaluation.segmentation.frames import in_one_unit
from chordae.model.ensemble import Ensemble
from chordae.model.method import EXAMINATIONS, Method, Pictures
from chordae.model.scoring import caption_for
from chordae.model.whole import save_model
from chordae.monitoring.reference import training_reference
from chordae.params.study import MAIN
from chordae.spreading.shares import map_tasks, shares_of
from chordae.stages.context import Context
from chordae.stages.prepared import Prepared, load_prepared, restore
from chordae.tables.writing import write_table
from chordae.workspace.layout import KEYS_FILE


def run(context: Context) -> str:
    study, trained = context.study, context.results / "train"
    ensembles = {variant: Ensemble.load(study.pipeline, trained / variant) for variant in study.variants}
    prepared = load_prepared(context, [ensemble.recipe for ensemble in ensembles.values()])
    if packed := ensembles[MAIN].recipe.model.representation:
        restore(context, prepared, packed)  # the model must carry the very weights that it was trained on
    tables = _score(ensembles, prepared)
    rows = dict(list(tables["predictions"].groupby("variant", sort=False)))
    operating = {
        variant: _operating_points(own[own["split"] == DEVELOPMENT], study.decision.sensitivity)
        for variant, own in rows.items()
    }
    decided = (_decided(ensembles[variant].method, own, operating[variant]) for variant, own in rows.items())
    predictions = tables["predictions"] = in_one_unit(pd.concat(decided))
    main = predictions[predictions["variant"] == MAIN]
    given = (
        tables[EXAMINATIONS].filter(regex="^(?!reference_)")
        if study.data.masks
        else main.dropna(axis="columns", how="all")
    )
    outputs = given.drop(columns=[*_context_columns(prepared), "variant"], errors="ignore")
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
        training_reference(study.pipeline, ensembles[MAIN], development, scored, operating[MAIN]).save(model)
    return f"{predictions['exam_id'].nunique()} examinations scored"


def _score(ensembles: dict[str, Ensemble], prepared: Prepared) -> dict[str, pd.DataFrame]:
    """The predictions, and each table of explanations."""
    tasks = [
        (variant, share)
        for variant, ensemble in ensembles.items()
        # Apart, so that not even the rounding of a development score depends on a test patient.
        for held_out in (prepared.in_folds(ensemble.folds), prepared.in_split(TEST))
        for share in shares_of(held_out.examinations(ensemble.recipe), ensemble.method.cases_at_once)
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


def _decided(method: Method, rows: pd.DataFrame, operating: dict[str, OperatingPoint]) -> pd.DataFrame:
    """With any decision that the method builds on its binary calls. Those calls follow from the scores."""
    calls = {
        f"call_{label}": point.decide(rows[f"p_{label}"]).astype(int) for label, point in operating.items()
    }
    return method.decide(rows.assign(**calls)).drop(columns=list(calls))


def _operating_points(out_of_fold: pd.DataFrame, sensitivity: float) -> dict[str, OperatingPoint]:
    """For each binary label."""
    points = {}
    for label in (column[2:] for column in out_of_fold if column.startswith("y_")):
        if f"p_{label}" in out_of_fold:
            known = out_of_fold.dropna(subset=f"y_{label}")
            if known[f"y_{label}"].nunique() < 2:
                raise InputError(
                    f"the reported folds hold one class of {label!r}, too few to fit its calibrator and "
                    "threshold. Raise train.fold_models, or add patients."
                )
            points[label] = fit_operating_point(known[f"y_{label}"], known[f"p_{label}"], sensitivity)
    return points
