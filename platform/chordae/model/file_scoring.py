"""Scores a user's files with a whole model. Every examination keeps its row."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from chordae.cohort import eligibility as screening
from chordae.cohort.cohort import Cohort
from chordae.cohort.unreadable import faults
from chordae.core.errors import InputError
from chordae.model.chunk_scorer import ChunkScorer, ScoredChunk, Watch, cohort_remarks, joined_tables
from chordae.model.chunked_reading import map_chunks
from chordae.model.decisions import as_given
from chordae.model.method import EXAMINATIONS, Tables
from chordae.model.saved import SavedModel
from chordae.model.scoring_manifest import NAMES, ScoringManifest, of_files, with_exam_ids, with_unscored
from chordae.tables.header import normalise_name
from chordae.tables.rewriting import unambiguous_column
from chordae.tables.table import Table
from chordae.tasks.data import MASK_COLUMNS
from chordae.tasks.excluded_rows import UNSCORED_CAUSE
from chordae.tasks.masks.frames import in_one_unit

_MOST_LINES = 20
_DTYPES = {"f": float, "i": int, "b": bool}  # by NumPy's kind


@dataclass(frozen=True)
class Scored:
    predictions: pd.DataFrame  # of every examination, scored or not, in the manifest's order
    tables: dict[str, pd.DataFrame]  # the method's explanations
    notes: list[str]  # what was left unscored, passed over, imputed or unknown to the model
    manifest: Table  # with an exam_id, and with no row twice
    faults: pd.Series  # by the manifest's row: what is wrong with its file or its values
    recordings: pd.DataFrame  # patient_id and sha256 of each that was opened
    watched: Sequence[pd.DataFrame] = ()

    @property
    def unscored(self) -> pd.Series:
        return self.predictions[UNSCORED_CAUSE].notna()


@dataclass(frozen=True)
class _Outcome:
    chunks: list[ScoredChunk]
    faults: pd.Series  # each costs its examination the scores
    excluded: pd.Series  # sound files that the model does not read
    remarks: list[str]


def score_files(
    model: SavedModel,
    table: Table,
    folder: Path,
    pictures: Path | None = None,
    watch: Watch | None = None,
    refused: Mapping[int, str] | None = None,
) -> Scored:
    """`table` is a manifest whose paths start from `folder`. Labels are copied where it has them.

    An examination with a bad file or value is not scored: a result from a part would pass for the whole's.
    `refused` has the cause for any row that the caller knows to be bad. Into the folder `pictures` go any
    that the method draws to explain its scores.
    """
    batch = ScoringManifest.of(model, table, folder)
    manifest, faulty = batch.examined(model, folder, pd.Series(refused, dtype="str"))
    found = _Outcome([], faulty, faulty.iloc[:0], [])
    recordings = pd.DataFrame(columns=["patient_id", "sha256"], dtype="str")
    if manifest:
        recordings = manifest.rows[["patient_id"]].assign(sha256=manifest.files["sha256"].array).dropna()
        found = _score_whole(ChunkScorer(model, folder, pictures, watch), batch, Cohort.of(manifest), faulty)
    scores, tables = _outputs(model, found.chunks)
    causes = pd.concat([found.faults, found.excluded])
    predictions = batch.result(model, scores, causes)
    if "frames" in tables:
        tables["frames"] = with_unscored(tables["frames"], predictions)
    remarks = model.ensemble.method.remarks(scores) if found.chunks else []
    return Scored(
        predictions,
        tables,
        [*_lines(table, causes), *found.remarks, *remarks],
        batch.table,
        found.faults,
        recordings,
        [kept for chunk in found.chunks for kept in chunk.watched],
    )


def with_context(predictions: pd.DataFrame, table: Table, model: SavedModel) -> pd.DataFrame:
    """Add the manifest's columns that describe whole examinations, for `evaluate` to group by."""
    table = with_exam_ids(model, table, table.path.parent)
    taken = {
        normalise_name(name)
        for name in (*predictions, *model.data.labels, "path", "view", "synthetic", "variant")
    } | set(MASK_COLUMNS if model.data.masks else ())
    context = table.frame[[]].copy()
    for name in table.columns:
        if normalise_name(name) not in taken and not normalise_name(name).startswith(("y_", "p_")):
            with suppress(InputError):  # an ambiguous number that the model does not read costs no score
                context[name] = unambiguous_column(table, name)
    by_exam = context.groupby([table.text(name).rename(name) for name in NAMES])
    kept = [name for name in context if by_exam[name].nunique().max() == 1]
    joined = predictions.join(by_exam[kept].first(), on=NAMES)
    synthetic = model.synthetic or (table.find("synthetic") and table.binary("synthetic").any())
    return joined.assign(synthetic=1) if synthetic else joined


def _score_whole(work: ChunkScorer, batch: ScoringManifest, cohort: Cohort, faulty: pd.Series) -> _Outcome:
    model, recordings = work.model, cohort.recordings
    paths, ineligible = recordings.set_index("row")["path"], [model.ensemble.recipe.model]
    excluded = recordings["unreadable"].fillna(screening.ineligible(cohort, ineligible))

    def sorted_out(unreadable: pd.Series) -> tuple[pd.Series, pd.Series, Cohort]:
        found = pd.concat([faulty, of_files("cannot read {} ({})", paths, faults(unreadable))])
        void, causes = recordings["row"].isin(batch.rows_beside(found)), excluded.fillna(unreadable)
        return found, causes.mask(void), cohort.without(void | causes.notna())

    found, causes, usable = sorted_out(recordings["unreadable"])
    chunks, failures = map_chunks(work, model, usable, work.folder, here=bool(work.pictures), whole=True)
    if failures:  # some damage shows only in decoding
        late = recordings["sha256"].map(failures).astype("str")
        found, causes, usable = sorted_out(recordings["unreadable"].fillna(late))
    remarks = cohort_remarks(model, usable) if chunks else []
    return _Outcome(chunks, found, of_files("{} is excluded ({})", paths, causes), remarks)


def _lines(table: Table, causes: pd.Series) -> list[str]:
    lines = [f"{table.path}, row {row}: {cause}." for row, cause in causes.sort_index(kind="stable").items()]
    rest = len(lines) - _MOST_LINES
    return lines[:_MOST_LINES] + [f"{table.path}: and {rest:,} more such rows."] * (rest > 0)


def _outputs(model: SavedModel, chunks: list[ScoredChunk]) -> Tables:
    """A row for each scored examination, and the other tables. With no chunk, the columns alone."""
    given = partial(as_given, model.ensemble.method, model.operating)
    if not chunks:
        kinds = dict.fromkeys(NAMES, "O") | model.outputs
        raw = pd.DataFrame(columns=list(kinds)).astype(
            {name: _DTYPES.get(own, "str") for name, own in kinds.items()}
        )
        return (raw.filter(regex="^(?!reference_)") if model.data.masks else given(raw)), {}
    raw = in_one_unit(pd.concat([chunk.raw for chunk in chunks], ignore_index=True))
    tables = joined_tables([chunk.tables for chunk in chunks])
    if not model.data.masks:
        return given(raw), tables
    examinations = tables.pop(EXAMINATIONS)
    if len(raw):
        return examinations, tables | {"frames": raw}
    return examinations.filter(regex="^(?!reference_)"), tables
