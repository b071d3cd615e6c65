"""Scores a user's files with a saved model. Every examination keeps its row."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from chordae.cohort.cohort import Cohort
from chordae.cohort.units import RECORDING
from chordae.cohort.unreadable import faults
from chordae.core.errors import InputError
from chordae.model.chunked_scoring import ChunkScorer, Observer, ScoredChunk, ineligible, input_notes, joined
from chordae.model.model_json import empty_predictions
from chordae.model.optional.warnings import prediction_warnings
from chordae.model.saved import SavedModel
from chordae.model.scoring_manifest import (
    NAMES,
    ScoringManifest,
    file_causes,
    together,
    with_exam_ids,
    with_unscored,
)
from chordae.tables.frames import frame_of
from chordae.tables.header import normalise_name
from chordae.tables.rewriting import unambiguous_column
from chordae.tables.table import Table
from chordae.tasks.excluded_rows import UNSCORED_CAUSE
from chordae.tasks.manifest import reserved_columns
from chordae.tasks.outputs import reserved_prefixes
from chordae.tasks.scores import Tables

_MOST_LINES = 20


@dataclass(frozen=True)
class ScoredFiles:
    predictions: pd.DataFrame  # of every examination, scored or not, in the manifest's order
    tables: dict[str, pd.DataFrame]  # the method's explanations
    notes: list[str]  # what was left unscored, passed over, imputed or unknown to the model
    manifest: Table  # with an exam_id, and with no row twice
    faults: pd.Series  # by the manifest's row: what is wrong with its file or its values
    recordings: pd.DataFrame  # patient_id and sha256 of each that was opened
    observations: Sequence[pd.DataFrame]
    cohort: Cohort | None  # the examinations that were scored, with the recordings that were read
    excluded: pd.Series  # by the manifest's row: why a sound file was not read

    @property
    def unscored(self) -> pd.Series:
        return self.predictions[UNSCORED_CAUSE].notna()


@dataclass(frozen=True)
class _ScoredChunks:
    chunks: list[ScoredChunk]
    faults: pd.Series  # each costs its examination the scores
    excluded: pd.Series  # sound files that the model does not read
    notes: list[str]
    cohort: Cohort | None = None


def score_files(
    model: SavedModel,
    table: Table,
    folder: Path,
    pictures: Path | None = None,
    observer: Observer | None = None,
    refused: Mapping[int, str] | None = None,
) -> ScoredFiles:
    """`table` is a manifest whose paths start from `folder`. Labels are copied where it has them.

    An examination with a bad file or value is not scored: a result from a part would pass for the whole's.
    `refused` has the cause for any row that the caller knows to be bad. Into the folder `pictures` go any
    that the method draws to explain its scores.
    """
    request = ScoringManifest.of(model, table, folder)
    manifest, faulty = request.examine(model, folder, pd.Series(refused, dtype="str"))
    if manifest:
        hashes, patients = manifest.files["sha256"].array, manifest.rows["patient_id"]
        recordings = frame_of({"patient_id": patients, "sha256": hashes}, patients.index)[~hashes.isna()]
        scorer = ChunkScorer(model, folder, pictures, observer, skip_incomplete=True)
        found = _score_complete(scorer, request, Cohort.of(manifest), faulty)
    else:
        recordings = pd.DataFrame(columns=["patient_id", "sha256"], dtype="str")
        found = _ScoredChunks([], faulty, faulty.iloc[:0], [])
    scores, tables = _outputs(model, found.chunks)
    causes = together(found.faults, found.excluded)
    predictions = request.result(model, scores, causes)
    if (details := model.task.rows_name) in tables:
        tables[details] = with_unscored(tables[details], predictions)
    warnings = prediction_warnings(model.ensemble.method, scores) if found.chunks else []
    return ScoredFiles(
        predictions,
        tables,
        [*_lines(table, causes), *found.notes, *warnings],
        request.table,
        found.faults,
        recordings,
        [kept for chunk in found.chunks for kept in chunk.observations],
        found.cohort,
        found.excluded,
    )


def with_context(predictions: pd.DataFrame, table: Table, model: SavedModel) -> pd.DataFrame:
    """Add the manifest's columns that describe whole examinations, for `evaluate` to group by."""
    table = with_exam_ids(model, table, table.path.parent)
    labels = (*model.data.labels, *reserved_columns(model.data))
    of_recordings = () if model.data.unit == RECORDING else ("path", "view")
    taken = set(map(normalise_name, (*predictions.columns, *labels, *of_recordings, "synthetic", "variant")))
    context = table.frame[[]].copy()
    for name in table.columns:
        if normalise_name(name) not in taken and not normalise_name(name).startswith(reserved_prefixes()):
            with suppress(InputError):  # an ambiguous number that the model does not read costs no score
                context[name] = unambiguous_column(table, name)
    by_exam = context.groupby([table.text(name).rename(name) for name in NAMES])
    kept = [name for name in context if by_exam[name].nunique().max() == 1]
    rows = predictions.join(by_exam[kept].first(), on=NAMES)
    synthetic = model.synthetic or (table.find("synthetic") and table.binary("synthetic").any())
    return rows.assign(synthetic=1) if synthetic else rows


def _score_complete(
    scorer: ChunkScorer, request: ScoringManifest, cohort: Cohort, faulty: pd.Series
) -> _ScoredChunks:
    model, recordings = scorer.model, cohort.recordings
    paths = recordings["path"].set_axis(recordings["row"])
    excluded = recordings["unreadable"].fillna(ineligible(model, cohort))

    def split_off(unreadable: pd.Series) -> tuple[pd.Series, pd.Series, Cohort]:
        """The faults by row, why each other recording is excluded, and what is left to score."""
        if not (len(faulty) or unreadable.count() or excluded.count()):
            return faulty, excluded, cohort
        found = together(faulty, file_causes("cannot read {} ({})", paths, faults(unreadable)))
        faulty_exam = recordings["row"].isin(request.same_examinations(found))
        causes = excluded.fillna(unreadable)
        return found, causes.mask(faulty_exam), cohort.without(faulty_exam | causes.notna())

    found, causes, usable = split_off(recordings["unreadable"])
    chunks, failures = scorer.score(usable)
    if failures:  # some damage shows only in decoding
        late = recordings["sha256"].map(failures).astype("str")
        found, causes, usable = split_off(recordings["unreadable"].fillna(late))
    notes = input_notes(model, usable) if chunks else []
    return _ScoredChunks(chunks, found, file_causes("{} is excluded ({})", paths, causes), notes, usable)


def _lines(table: Table, causes: pd.Series) -> list[str]:
    lines = [f"{table.path}, row {row}: {cause}." for row, cause in causes.sort_index(kind="stable").items()]
    rest = len(lines) - _MOST_LINES
    return lines[:_MOST_LINES] + [f"{table.path}: and {rest:,} more such rows."] * (rest > 0)


def _outputs(model: SavedModel, chunks: list[ScoredChunk]) -> Tables:
    """A row for each scored examination, and the other tables. With no chunk, the columns alone."""
    scored = joined(model, chunks) if chunks else (empty_predictions(model.outputs), {})
    raw, tables = model.task.user_tables(scored)
    return model.ensemble.calibrated_predictions(model.calibrators, raw), tables
