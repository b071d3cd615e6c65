"""Scores every held-out examination with every variant, and assembles the whole model from the main one."""

from collections import defaultdict

import pandas as pd

from chordae.cohort.manifest import DEVELOPMENT, TEST
from chordae.errors import InputError
from chordae.evaluation.operating import OperatingPoint, fit_operating_point
from chordae.model.ensemble import Ensemble
from chordae.model.whole import save_model
from chordae.params.study import MAIN
from chordae.stages.context import Context
from chordae.stages.prepared import Prepared, load_prepared, restore
from chordae.tables.writing import write_table


def run(context: Context) -> str:
    study, trained = context.study, context.results / "train"
    ensembles = {variant: Ensemble.load(study.pipeline, trained / variant) for variant in study.variants}
    prepared = load_prepared(context, [ensemble.recipe for ensemble in ensembles.values()])
    if packed := ensembles[MAIN].recipe.model.representation:
        restore(context, prepared, packed)  # the model must carry the very weights that it was trained on
    tables = _score(ensembles, prepared)
    predictions = tables["predictions"]
    out_of_fold = predictions[(predictions["variant"] == MAIN) & (predictions["split"] == DEVELOPMENT)]
    operating = _operating_points(out_of_fold, study.decision.sensitivity)
    with context.output("predictions") as out, context.output("model") as model:
        for name, table in tables.items():
            write_table(table, out / f"{name}.csv")
        predictions.to_parquet(out / "predictions.parquet")
        save_model(model, study, ensembles[MAIN], operating, prepared.cohort.examinations)
    return f"{predictions['exam_id'].nunique()} examinations scored"


def _score(ensembles: dict[str, Ensemble], prepared: Prepared) -> dict[str, pd.DataFrame]:
    """The predictions, and each table of explanations."""
    parts: dict[str, list[pd.DataFrame]] = defaultdict(list)
    for variant, ensemble in ensembles.items():
        # Apart, so that not even the rounding of a development score depends on a test patient.
        for held_out in (prepared.in_folds(ensemble.folds), prepared.in_split(TEST)):
            scores, explanations = ensemble.predict(held_out.examinations(ensemble.recipe))
            context = held_out.cohort.examinations[["split", "fold", "synthetic", *prepared.data.covariates]]
            for name, table in {"predictions": scores.join(context), **explanations}.items():
                parts[name].append(table.assign(variant=variant))
    return {name: pd.concat(frames).drop_duplicates(ignore_index=True) for name, frames in parts.items()}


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
