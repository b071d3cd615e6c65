"""Scores a cohort as a study does: what cannot be read is excluded, within a limit."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from chordae.cohort import eligibility
from chordae.cohort.cohort import Cohort
from chordae.cohort.datasets import complete_manifest
from chordae.cohort.flow import FlowStep
from chordae.cohort.manifest import Manifest
from chordae.core.errors import InputError, first_few
from chordae.model.chunked_scoring import ChunkScorer, ineligible, input_notes, joined, joined_tables
from chordae.model.saved import SavedModel
from chordae.model.scoring_manifest import row_faults
from chordae.tables.table import Table
from chordae.tasks.manifest import examine_manifest, label_faults


@dataclass(frozen=True)
class ScoredCohort:
    cohort: Cohort  # without what was excluded
    raw: pd.DataFrame
    tables: dict[str, pd.DataFrame]
    variations: dict[str, pd.DataFrame]  # raw predictions, by the method's description of each
    excluded: pd.DataFrame
    flow: list[FlowStep]
    notes: list[str]  # aggregates, which name no one


def manifest_of(model: SavedModel, table: Table, folder: Path, covariates: Sequence[str] = ()) -> Manifest:
    """With the model's covariates, and these others."""
    covariates = list(dict.fromkeys([*model.covariates, *covariates]))
    table = complete_manifest(model.pipeline, table, folder, model.data, model.covariates)
    manifest = examine_manifest(table, folder, model.data, covariates, labels_required=False)
    for broken, column, cause in row_faults(model, manifest):
        if broken.any():
            table.refuse(broken, column, cause)
    table.refuse(~manifest.files["exists"], "path", "the file does not exist")
    for name, faults in label_faults(manifest, model.data).items():
        if causes := [f"row {row} ({cause})" for row, cause in faults.dropna().items()]:
            raise InputError(f"{table.path}, {first_few(causes)}: the {name} cannot be used.")
    return manifest


def score_cohort(
    model: SavedModel,
    cohort: Cohort,
    folder: Path,
    source: str,
    set_aside: pd.Series | None = None,
    *,
    with_variations: bool = False,
) -> ScoredCohort:
    """By a study's rules, with an account of what was excluded. `set_aside` has the caller's own causes."""
    unreadable = cohort.recordings["unreadable"]
    causes = ineligible(model, cohort)
    causes = causes if set_aside is None else causes.fillna(set_aside)
    eligibility.limit_unreadable(source, cohort, unreadable, model.data.max_unreadable)
    usable = cohort.without(unreadable.notna() | causes.notna())
    chunks, failures = ChunkScorer(model, folder, with_variations=with_variations).score(usable)
    unreadable = unreadable.fillna(cohort.recordings["sha256"].map(failures).astype("str"))
    eligibility.limit_unreadable(source, cohort, unreadable, model.data.max_unreadable)
    excluded = eligibility.exclusion_table(cohort, unreadable.fillna(causes))
    if not chunks:
        reasons = (f"row {each.row} ({each.path}): {each.cause}" for each in excluded.itertuples())
        raise InputError(f"{source}: nothing is left to score: {first_few(reasons)}.")
    kept = cohort.without(unreadable.notna() | causes.notna())
    raw, tables = joined(model, chunks)
    return ScoredCohort(
        cohort=kept,
        raw=raw,
        tables=tables,
        variations=joined_tables([chunk.variations for chunk in chunks]),
        excluded=excluded,
        flow=eligibility.flow_of(cohort, unreadable, causes),
        notes=input_notes(model, kept),
    )
