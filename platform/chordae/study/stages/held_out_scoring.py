"""Scores a study's held-out examinations, or one outer fold's, and calibrates on its development folds."""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial

import pandas as pd

from chordae.cohort.manifest import DEVELOPMENT, TEST
from chordae.core.errors import InputError
from chordae.evaluation.names import MAIN
from chordae.model.chunked_scoring import joined_tables
from chordae.model.ensemble import Ensemble
from chordae.model.sharding import map_tasks, shards_of
from chordae.study.choices import fold_folder
from chordae.study.context import Context
from chordae.study.stages.prepare_outputs import Prepared, load_prepared
from chordae.tasks.calibration import fit_calibrators, targets_of
from chordae.tasks.scores import EXAMINATIONS, Calibrators, Scores

PREDICTIONS = "predictions"
MAIN_TABLES = {PREDICTIONS, EXAMINATIONS}  # the others are explanations
NamedTables = dict[str, pd.DataFrame]


@dataclass(frozen=True)
class Scored:
    prepared: Prepared
    tables: NamedTables  # of every variant
    main: Ensemble
    calibrators: Calibrators  # the main variant's
    raw: NamedTables  # as the main ensemble gave them

    def as_outer_fold(self) -> NamedTables:
        """The test cases alone, with their fold."""
        tested = self.prepared.in_split(TEST).cohort.examinations["exam_id"]
        noise = [column for each in self.main.method.predicted for column in Scores.of(each).noise_columns]
        tables = {
            name: each[each["exam_id"].isin(tested)]
            for name, each in self.tables.items()
            if "exam_id" in each
        }
        for name in tables.keys() & MAIN_TABLES:
            fold = pd.Series(self.prepared.role.outer_fold, tables[name].index, "Int64")
            tables[name] = tables[name].drop(columns=noise, errors="ignore").assign(fold=fold)
        return tables


def score_held_out(context: Context, outer_fold: int | None = None) -> Scored:
    study, trained = context.study, context.results / "train"
    ensembles = {
        name: Ensemble.load(study.pipeline, trained / fold_folder(name, outer_fold), study.data)
        for name in study.variants
    }
    prepared = load_prepared(context, [ensemble.recipe for ensemble in ensembles.values()], outer_fold)
    raw, calibrators, stored = _score(ensembles, prepared), {}, []
    for variant, ensemble in ensembles.items():
        tables = _with_context(raw[variant], prepared, variant)
        rows = _with_noise(tables[PREDICTIONS], ensemble, prepared)
        development, targets = rows[rows["split"] == DEVELOPMENT], ensemble.method.predicted
        fitted = fit_calibrators(development, targets, study.decision.sensitivity)
        labels = ensemble.method.targets(prepared.in_split(DEVELOPMENT).cohort.examinations, study.data)
        calibrators[variant] = {
            name: fit.in_study(name, study.decision, labels) for name, fit in fitted.items()
        }
        stored.append(tables | {PREDICTIONS: _with_calls(rows, ensemble, calibrators[variant], prepared)})
    return Scored(prepared, joined_tables(stored), ensembles[MAIN], calibrators[MAIN], raw[MAIN])


def _score(ensembles: dict[str, Ensemble], prepared: Prepared) -> dict[str, NamedTables]:
    """By variant, the predictions and each table of explanations."""
    tasks = [
        (variant, shard)
        for variant, ensemble in ensembles.items()
        # Apart, so that not even the rounding of a development score depends on a test patient.
        for held_out in (prepared.in_folds(ensemble.folds), prepared.in_split(TEST))
        if len(held_out.cohort.examinations)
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
    joined = {name: tables[name].join(context, on="exam_id") for name in tables.keys() & MAIN_TABLES}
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


def _with_calls(
    rows: pd.DataFrame, ensemble: Ensemble, calibrators: Calibrators, prepared: Prepared
) -> pd.DataFrame:
    parts = [Scores.of(target) for target in ensemble.method.predicted]
    if unfit := [part for part in parts if part.needs_fit and part.target.name not in calibrators]:
        raise InputError(
            f"{prepared.role.where}the reported folds hold one class of {unfit[0].target.name!r}, too few "
            "to fit its calibrator and threshold. Raise train.fold_models, or add patients."
        )
    rows = ensemble.with_calls(calibrators, rows)
    for part in map(Scores.of, targets_of(calibrators)):
        own = part.outer_fold_columns(rows, calibrators) if prepared.role.outer_fold is not None else {}
        rows = part.study_table(rows, calibrators[part.target.name]).assign(**own)
    return rows
