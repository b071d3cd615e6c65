"""Scores raw files with a whole model."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from chordae.cohort import screening
from chordae.cohort.cohort import Cohort
from chordae.cohort.datasets import completed
from chordae.cohort.files import examine_manifest
from chordae.cohort.manifest import Manifest
from chordae.errors import InputError, first_few
from chordae.evaluation.operating import OperatingPoint
from chordae.evaluation.segmentation.frames import in_one_unit
from chordae.model.method import EXAMINATIONS, Examinations, Pictures, Tables
from chordae.model.streaming import map_chunks
from chordae.model.whole import WholeModel
from chordae.params.sections import MASK_COLUMNS
from chordae.report.flow import FlowStep
from chordae.tables.header import fold
from chordae.tables.rewriting import settled
from chordae.tables.table import Table

# Is shown each chunk with its raw predictions, maybe on another node, and returns what it keeps of them.
Watch = Callable[[Examinations, Tables], pd.DataFrame]


@dataclass(frozen=True)
class Scored:
    predictions: pd.DataFrame
    tables: dict[str, pd.DataFrame]  # the method's explanations
    notes: list[str]  # what was excluded, imputed or unknown to the model
    watched: Sequence[pd.DataFrame] = ()


@dataclass(frozen=True)
class ScoredCohort:
    cohort: Cohort  # without what was excluded
    raw: pd.DataFrame
    tables: dict[str, pd.DataFrame]
    variations: dict[str, pd.DataFrame]  # raw predictions, by the method's description of each
    excluded: pd.DataFrame
    flow: list[FlowStep]
    remarks: list[str]  # aggregates, which name no one
    watched: Sequence[pd.DataFrame] = ()


@dataclass(frozen=True)
class _Chunk:
    raw: pd.DataFrame
    tables: dict[str, pd.DataFrame]
    variations: dict[str, pd.DataFrame]
    watched: list[pd.DataFrame]


def score_files(
    model: WholeModel, table: Table, folder: Path, pictures: Path | None = None, watch: Watch | None = None
) -> Scored:
    """`table` is a manifest whose paths start from `folder`. Labels are copied where it has them.

    Into the folder `pictures` go any that the method draws to explain its scores.
    """
    manifest = manifest_of(model, table, folder)
    scored = score_cohort(model, Cohort.of(manifest), folder, manifest.source, pictures=pictures, watch=watch)
    tables = dict(scored.tables)
    if model.data.masks:
        predictions = tables.pop(EXAMINATIONS)
        predictions = predictions if len(scored.raw) else predictions.filter(regex="^(?!reference_)")
        tables |= {"frames": scored.raw} if len(scored.raw) else {}
    else:
        predictions = _predictions(model, scored.raw.copy())
    notes = [*screening.exclusion_lines(manifest.source, scored.excluded), *scored.remarks]
    return Scored(predictions, tables, notes + model.ensemble.method.remarks(predictions), scored.watched)


def with_context(predictions: pd.DataFrame, table: Table, model: WholeModel) -> pd.DataFrame:
    """Add the manifest's columns that describe whole examinations, for `evaluate` to group by."""
    table = completed(model.pipeline, table, table.path.parent, model.data, ())
    exams = table.text("exam_id" if table.find("exam_id") and table.text("exam_id").count() else "patient_id")
    taken = {
        fold(name) for name in (*predictions, *model.data.labels, "path", "view", "synthetic", "variant")
    } | set(MASK_COLUMNS if model.data.masks else ())
    context = table.frame[[]].copy()
    for name in table.columns:
        if fold(name) not in taken and not fold(name).startswith(("y_", "p_")):
            with suppress(InputError):  # an ambiguous number that the model does not read costs no score
                context[name] = settled(table, name)
    by_exam = context.groupby(exams.to_numpy())
    kept = [name for name in context if by_exam[name].nunique().max() == 1]
    joined = predictions.join(by_exam[kept].first(), on="exam_id")
    synthetic = model.synthetic or (table.find("synthetic") and table.binary("synthetic").any())
    return joined.assign(synthetic=1) if synthetic else joined


def manifest_of(model: WholeModel, table: Table, folder: Path, covariates: Sequence[str] = ()) -> Manifest:
    """With the model's covariates, and these others."""
    covariates = list(dict.fromkeys([*model.covariates, *covariates]))
    table = completed(model.pipeline, table, folder, model.data, model.covariates)
    manifest = examine_manifest(table, folder, model.data, covariates, labels_required=False)
    _check(model, table, manifest)
    return manifest


def score_cohort(
    model: WholeModel,
    cohort: Cohort,
    folder: Path,
    source: str,
    set_aside: pd.Series | None = None,
    *,
    with_variations: bool = False,
    pictures: Path | None = None,
    watch: Watch | None = None,
) -> ScoredCohort:
    """`set_aside` gives a cause to each recording that the caller excludes."""
    method, unreadable = model.ensemble.method, cohort.recordings["unreadable"]
    causes = screening.ineligible(cohort, [model.ensemble.recipe.model])
    causes = causes if set_aside is None else causes.fillna(set_aside)
    screening.limit_unreadable(source, cohort, unreadable, model.data.max_unreadable)
    others = method.variations() if with_variations else {}
    drawn = (
        Pictures(pictures, caption_for(synthetic=model.synthetic), folder, model.settings)
        if pictures
        else None
    )

    def score(examinations: Examinations) -> _Chunk:
        tables = model.ensemble.predict(examinations, drawn)
        varied = {name: replace(model.ensemble, method=own) for name, own in others.items()}
        variations = {name: own.predict(examinations)[0] for name, own in varied.items()}
        return _Chunk(*tables, variations, [watch(examinations, tables)] if watch else [])

    usable = cohort.without(unreadable.notna() | causes.notna())
    chunks, failures = map_chunks(score, model, usable, folder, here=bool(pictures))
    unreadable = unreadable.fillna(cohort.recordings["sha256"].map(failures).astype("str"))
    screening.limit_unreadable(source, cohort, unreadable, model.data.max_unreadable)
    excluded = screening.exclusion_table(cohort, unreadable.fillna(causes))
    if not chunks:
        reasons = (f"row {each.row} ({each.path}): {each.cause}" for each in excluded.itertuples())
        raise InputError(f"{source}: nothing is left to score: {first_few(reasons)}.")
    kept = cohort.without(unreadable.notna() | causes.notna())
    return ScoredCohort(
        cohort=kept,
        raw=in_one_unit(pd.concat([chunk.raw for chunk in chunks], ignore_index=True)),
        tables=_joined([chunk.tables for chunk in chunks]),
        variations=_joined([chunk.variations for chunk in chunks]),
        excluded=excluded,
        flow=screening.flow_of(cohort, unreadable, causes),
        remarks=[*screening.repairs(kept), *method.unfamiliar(Examinations(kept, {}, model.data))],
        watched=[kept for chunk in chunks for kept in chunk.watched],
    )


def caption_for(*, synthetic: bool) -> str:
    return "SYNTHETIC training data. " * synthetic + "Research software, not a medical device."


def _joined(chunks: list[dict[str, pd.DataFrame]]) -> dict[str, pd.DataFrame]:
    """A table that is about the model, and not about its cases, comes again with every chunk."""
    return {
        name: pd.concat([chunk[name] for chunk in chunks if name in chunk]).drop_duplicates(ignore_index=True)
        for name in dict.fromkeys(name for chunk in chunks for name in chunk)
    }


def _check(model: WholeModel, table: Table, manifest: Manifest) -> None:
    rows = manifest.rows
    for column in ("patient_id", "exam_id", "path"):
        if rows[column].isna().any():
            table.refuse(rows[column].isna(), column, "must be filled in")
    table.refuse(~manifest.files["exists"], "path", "the file does not exist")
    table.refuse(rows.duplicated(["exam_id", "path"]), "path", "listed twice for one examination")
    if model.data.masks and len(faulty := manifest.files["mask_cause"].dropna()):
        causes = (f"row {row} ({cause})" for row, cause in faulty.items())
        raise InputError(f"{table.path}, {first_few(causes)}: the mask cannot be used.")
    for column in ("patient_id", *model.data.labels, *model.covariates):
        if (conflicting := rows.groupby("exam_id")[column].transform("nunique") > 1).any():
            table.refuse(conflicting, column, "one examination has different values")
    for column in model.covariates:
        if column in model.data.ranges and pd.api.types.is_numeric_dtype(rows[column]):
            low, high = model.data.ranges[column]
            table.refuse((rows[column] < low) | (rows[column] > high), column, f"outside {low:g} to {high:g}")


def _predictions(model: WholeModel, predictions: pd.DataFrame) -> pd.DataFrame:
    """p_<label> is the calibrated risk, and raw_<label> the score of the study's own table."""
    for label, point in model.operating.items():
        raw = predictions[f"p_{label}"]
        predictions[f"p_{label}"] = point.risk(raw)
        predictions[f"raw_{label}"] = raw
        if isinstance(point, OperatingPoint):
            predictions[f"threshold_{label}"] = point.threshold
            predictions[f"call_{label}"] = point.decide(raw).astype(int)
    unlabelled = [
        name for name, column in predictions.items() if name.startswith("y_") and column.isna().all()
    ]
    return model.ensemble.method.decide(predictions.drop(columns=unlabelled))
