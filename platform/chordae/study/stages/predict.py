"""Scores every held-out examination with every variant, and saves the main one as the model."""

import shutil
from pathlib import Path

import pandas as pd

from chordae.cohort.manifest import DEVELOPMENT, TEST
from chordae.core.workspace import KEYS_FILE
from chordae.evaluation.names import MAIN
from chordae.model.chunked_scoring import caption_for, joined_tables
from chordae.model.drift_reference import training_reference
from chordae.model.method import Pictures
from chordae.model.optional.pictures import DrawsExamples
from chordae.model.saved import save_model
from chordae.study.ancestry import save_ancestry
from chordae.study.choices import fold_folder
from chordae.study.context import Context
from chordae.study.stages.held_out_scoring import (
    MAIN_TABLES,
    PREDICTIONS,
    NamedTables,
    Scored,
    score_held_out,
)
from chordae.study.stages.prepare_outputs import outer_folds, restore
from chordae.study.stages.tuned_encoder_output import save_tuned_encoder
from chordae.tables.writing import write_table
from chordae.tasks.outputs import postprocess_predictions
from chordae.tasks.scores import EXAMINATIONS
from chordae.tasks.search_goal import search_goal


def run(context: Context) -> str:
    registered = score_held_out(context)
    if packed := registered.main.recipe.model.representation:
        restore(context, registered.prepared, packed)  # the model must carry the weights that it learnt from
    with context.output("predictions") as out, context.output("model") as model:
        tables = _tested(context, registered, out)
        for name, table in tables.items():
            write_table(table, out / f"{name}.csv")
            if name in MAIN_TABLES:
                table.to_parquet(out / f"{name}.parquet")
        # The gate may find `prepare` run again since, with other settings.
        shutil.copyfile(context.results / "prepare" / KEYS_FILE, out / KEYS_FILE)
        _save(context, registered, model)
        save_ancestry(context, registered.main.recipe, registered.main.folds, model, out)
        save_tuned_encoder(context, registered, out)
    warnings = [
        f"warning: {name}: {fit.warning}" for name, fit in registered.calibrators.items() if fit.warning
    ]
    cases = tables[PREDICTIONS]["exam_id"].nunique()
    return "\n".join([f"{cases} {context.study.data.unit}s scored", *warnings])


def _tested(context: Context, registered: Scored, out: Path) -> NamedTables:
    """The study's tables. Examples of the test cases are drawn on the way."""
    if not (folds := outer_folds(context)):
        _draw_examples(context, registered, out / "overlays")
        return _finished(registered, registered.tables)
    # A table that is about the model, and not about its cases, is the registered one's.
    parts = [{name: table for name, table in registered.tables.items() if "exam_id" not in table}]
    for fold in folds:  # in turn, since their networks may not fit in memory together
        scored = score_held_out(context, fold)
        _draw_examples(context, scored, out / fold_folder("overlays", fold))
        parts.append(scored.as_outer_fold())
    return _finished(registered, joined_tables(parts))


def _finished(scored: Scored, tables: NamedTables) -> NamedTables:
    return tables | {PREDICTIONS: postprocess_predictions(scored.main.method.predicted, tables[PREDICTIONS])}


def _of_main(scored: Scored) -> NamedTables:
    return {name: table[table["variant"] == MAIN] for name, table in _finished(scored, scored.tables).items()}


def _draw_examples(context: Context, scored: Scored, folder: Path) -> None:
    if isinstance(method := scored.main.method, DrawsExamples):
        rows: pd.DataFrame = _of_main(scored)[PREDICTIONS]
        caption = caption_for(synthetic=bool(rows["synthetic"].any()))
        pictures = Pictures(folder, caption, context.data, context.study.prepare)
        test = scored.prepared.in_split(TEST).examinations(scored.main.recipe)
        folder.parent.mkdir(exist_ok=True)
        method.draw_examples(scored.main.network, test, rows[rows["split"] == TEST], pictures)


def _save(context: Context, scored: Scored, folder: Path) -> None:
    """The model, with its reference for drift."""
    study, ensemble, calibrators, prepared = context.study, scored.main, scored.calibrators, scored.prepared
    first = scored.raw.get(EXAMINATIONS, scored.raw[PREDICTIONS]).head(1)
    outputs = ensemble.calibrated_predictions(calibrators, first)
    save_model(folder, study, ensemble, calibrators, prepared.cohort.examinations, outputs)
    development = prepared.in_split(DEVELOPMENT).examinations(ensemble.recipe)
    goal, stored = search_goal(ensemble.method.predicted), _of_main(scored)
    trials = [trial["curves"][-1][goal.name] for trial in context.read("tune/trials.json") if trial["curves"]]
    out_of_fold = stored[PREDICTIONS], stored
    training_reference(study.pipeline, ensemble, development, out_of_fold, calibrators, trials).save(folder)
