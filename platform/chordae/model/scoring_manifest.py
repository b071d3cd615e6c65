"""A manifest that is to be scored: a fault costs only its own examination, which still keeps its row.

A cause is text in a series on the manifest's row numbers.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from chordae.cohort.datasets import complete_manifest
from chordae.cohort.manifest import Manifest
from chordae.cohort.units import case_names, in_units
from chordae.core.errors import first_few
from chordae.model.saved import SavedModel
from chordae.tables.frames import cells
from chordae.tables.header import normalise_name
from chordae.tables.identifiers import ROUNDED, is_rounded
from chordae.tables.table import CellError, Table
from chordae.tasks.excluded_rows import UNSCORED_CAUSE
from chordae.tasks.manifest import examine_manifest, label_faults, typed_labels
from chordae.tasks.outputs import output_names, postprocess_predictions, prediction_columns, truth_columns

NAMES = ["patient_id", "exam_id"]
# No score depends on these. A bad cell there is the table's fault, and stops the work.
_CONTEXT = ("split", "acquired_at", "synthetic")
_NULLABLE = {"i": "Int64", "b": "boolean"}  # by NumPy's kind


@dataclass(frozen=True)
class ScoringManifest:
    table: Table  # with an exam_id, and with no row twice
    keys: pd.Series  # a number for each row's examination
    order: pd.Index  # the key of each row of the result

    @classmethod
    def of(cls, model: SavedModel, table: Table, folder: Path) -> Self:
        """The result has a row for each of the table's, or else one an examination, as they first appear."""
        table = with_exam_ids(model, table, folder)
        patients, exams, paths = map(table.text, (*NAMES, "path"))
        rows = (
            np.arange(len(paths)) if paths.is_unique else _numbered(each for _, each in table.frame.items())
        )
        unnamed = np.any([names.isna() | is_rounded(names) for names in (patients, exams)], axis=0)
        keys = pd.Series(np.where(unnamed, -1 - rows, _numbered([patients, exams])), paths.index)
        first = ~pd.Index(rows).duplicated()
        order = keys if keys[first].is_unique else keys.drop_duplicates()
        return cls(replace(table, frame=table.frame[first]), keys[first], pd.Index(order))

    def same_examinations(self, causes: pd.Series) -> pd.Index:
        """The rows of each examination that has a cause."""
        return self.keys.index[self.keys.isin(self.keys[self.keys.index.isin(causes.index)])]

    def result(self, model: SavedModel, scores: pd.DataFrame, causes: pd.Series) -> pd.DataFrame:
        """`scores` in the caller's order, with a row and its causes for each examination that it lacks."""
        scored = {names: row for row, names in enumerate(_names_in(scores[name] for name in NAMES))}
        given = _names_in(map(self.table.text, NAMES))
        found = {key: scored[names] for key, names in zip(self.keys, given, strict=True) if names in scored}
        rows = scores.assign(**{UNSCORED_CAUSE: pd.Series(None, scores.index, "str")})
        if len(unscored := self.order.difference(list(found))):
            rows = _with_rows(rows, self._unscored(model, causes).loc[unscored])
            found |= {key: row for row, key in enumerate(unscored, len(scores))}
        unlabelled = [
            name for name in truth_columns(model.targets) if name in rows and not rows[name].count()
        ]
        rows = rows.drop(columns=unlabelled).take([found[key] for key in self.order])
        return postprocess_predictions(model.targets, rows.reset_index(drop=True))

    def _unscored(self, model: SavedModel, causes: pd.Series) -> pd.DataFrame:
        """By key, the row of each examination if it gets no scores."""
        names = self._by_key(pd.DataFrame({name: self.table.text(name) for name in NAMES}))
        by_key = causes.to_frame("cause").join(self.keys.rename("key")).drop_duplicates()
        rows = case_names(names, model.data.unit).join(self._truth(model))
        return rows.assign(**{UNSCORED_CAUSE: by_key.groupby("key")["cause"].agg(first_few)})

    def _by_key(self, rows: pd.DataFrame) -> pd.DataFrame:
        return rows.groupby(self.keys.to_numpy()).first()

    def _truth(self, model: SavedModel) -> pd.DataFrame:
        """Labels, with empty scores, so that an evaluation can tell whether the unscored were the ill."""
        truth = model.ensemble.method.targets(self._by_key(typed_labels(self.table, model.data)), model.data)
        scores = np.full((len(truth), len(output_names(model.targets))), np.nan)
        return prediction_columns(model.targets, truth, scores)

    def examine(self, model: SavedModel, folder: Path, known: pd.Series) -> tuple[Manifest | None, pd.Series]:
        """The manifest of the examinations whose values can be read, if any, and the causes so far."""
        causes = together(known, *self._missing_identifiers())
        while len(frame := self._without(causes)):
            try:
                manifest = _manifest(model, replace(self.table, frame=frame), folder)
            except CellError as error:  # before any file is hashed
                rows = frame.index.intersection(error.rows)
                if rows.empty or normalise_name(error.column) in map(
                    normalise_name, (*_CONTEXT, *model.data.labels)
                ):
                    raise
                causes = together(causes, _cause(rows, error.column, error.cause))
            else:
                return manifest, together(causes, *_causes_in(model, manifest))
        return None, causes

    def _without(self, causes: pd.Series) -> pd.DataFrame:
        frame = self.table.frame
        return frame[~frame.index.isin(self.same_examinations(causes))] if len(causes) else frame

    def _missing_identifiers(self) -> Iterator[pd.Series]:
        patients, exams, paths = map(self.table.text, (*NAMES, "path"))
        if paths.hasnans or patients.hasnans or exams.hasnans:
            for values in (paths, patients, exams[paths.notna() & patients.notna()]):
                yield _cause(values.index[values.isna()], str(values.name), "must be filled in")
        for values in (patients, exams[exams != patients]):
            if (rounded := is_rounded(values)).any():
                yield _cause(values.index[rounded], str(values.name), ROUNDED)
        if exams.hasnans:
            unassigned = patients[exams.isna() & paths.notna()].dropna()
            incomplete = patients.isin(unassigned) & exams.notna()
            cause = "another of this patient's recordings has none, and may belong here"
            yield _cause(patients.index[incomplete], "exam_id", cause)


def with_exam_ids(model: SavedModel, table: Table, folder: Path) -> Table:
    """The table's own, or else those that the pipeline gives, or else the patients'. See `in_units` too."""
    named = table = in_units(table, model.data.unit)
    with suppress(CellError):  # it comes again once the examinations are known
        named = complete_manifest(model.pipeline, table, folder, model.data, ())
    exams = named.text("exam_id" if named.find("exam_id") and named.text("exam_id").count() else "patient_id")
    return replace(table, frame=table.frame.assign(**{table.find("exam_id") or "exam_id": exams}))


def row_faults(model: SavedModel, manifest: Manifest) -> Iterator[tuple[pd.Series, str, str]]:
    """Which rows break each rule, with its column and the cause."""
    rows = manifest.rows
    for column in (*NAMES, "path"):
        yield rows[column].isna(), column, "must be filled in"
    if not rows["exam_id"].is_unique:
        yield rows.duplicated(["exam_id", "path"]), "path", "listed twice for one examination"
        columns = list(dict.fromkeys(("patient_id", *model.data.labels, *model.covariates)))
        for column, values in rows.groupby("exam_id")[columns].transform("nunique").items():
            yield values > 1, str(column), "one examination has different values"
    for column in model.covariates:
        if column in model.data.ranges and pd.api.types.is_numeric_dtype(rows[column]):
            low, high = model.data.ranges[column]
            yield (rows[column] < low) | (rows[column] > high), column, f"outside {low:g} to {high:g}"


def file_causes(wording: str, paths: pd.Series, causes: pd.Series) -> pd.Series:
    """`wording` takes a file's name and its cause."""
    if not causes.count():
        return causes.iloc[:0].astype("str")
    found = causes.notna().to_numpy()
    pairs = zip(paths[found], causes[found], strict=True)
    return pd.Series(
        [wording.format(Path(path).name, cause) for path, cause in pairs], paths.index[found], "str"
    )


def together(first: pd.Series, *others: pd.Series) -> pd.Series:
    """Of causes, of which there are mostly none."""
    return pd.concat([first, *others]) if any(map(len, others)) else first


def with_unscored(details: pd.DataFrame, result: pd.DataFrame) -> pd.DataFrame:
    """For a table that is evaluated in the result's place, as a segmenter's frames are."""
    unscored = result[[*NAMES, UNSCORED_CAUSE]].dropna(subset=UNSCORED_CAUSE).drop_duplicates()
    return _with_rows(details, unscored).reset_index(drop=True) if len(unscored) else details


def _with_rows(full: pd.DataFrame, partial: pd.DataFrame) -> pd.DataFrame:
    """Whole numbers stay whole, though some are then missing."""
    types = {name: _NULLABLE.get(column.dtype.kind, column.dtype) for name, column in full.items()}
    return pd.concat([full.astype(types), partial]).astype(types)


def _manifest(model: SavedModel, table: Table, folder: Path) -> Manifest:
    table = complete_manifest(model.pipeline, table, folder, model.data, model.covariates)
    return examine_manifest(table, folder, model.data, model.covariates, labels_required=False)


def _causes_in(model: SavedModel, manifest: Manifest) -> Iterator[pd.Series]:
    paths, files = manifest.rows["path"], manifest.files
    for broken, column, cause in row_faults(model, manifest):
        if broken.any():
            yield _cause(broken.index[broken], column, cause)
    if not files["exists"].all():
        yield file_causes(
            "cannot read {} ({})", paths, files["exists"].map({False: "the file does not exist"})
        )
    for faults in label_faults(manifest, model.data).values():
        yield file_causes("cannot measure {} ({})", paths, faults)


def _cause(rows: pd.Index, column: str, cause: str) -> pd.Series:
    return pd.Series(f"{column}: {cause}", rows, "str")


def _names_in(columns: Iterable[pd.Series]) -> Iterator[tuple[str | None, ...]]:
    return zip(*map(cells, columns), strict=True)


def _numbered(columns: Iterable[pd.Series]) -> np.ndarray:
    """The same number for equal rows, counting up as they first appear."""
    numbers: dict[tuple[str | None, ...], int] = {}
    return np.array([numbers.setdefault(row, len(numbers)) for row in _names_in(columns)], int)
