"""One site's cohort as predictions: scored from its files, or read from a table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from chordae.cohort import eligibility
from chordae.cohort.cohort import Cohort
from chordae.cohort.datasets import MANIFEST, check_dataset, read_dataset
from chordae.cohort.flow import FlowStep
from chordae.cohort.manifest import TEST, split_names
from chordae.cohort.patient_sets import PatientSet
from chordae.core.errors import InputError, first_few
from chordae.evaluation.names import MAIN
from chordae.model.cohort_scoring import manifest_of, score_cohort
from chordae.model.optional.warnings import prediction_warnings
from chordae.model.saved import SavedModel
from chordae.operations.external_data import under_model_names, with_dataset_settings
from chordae.study.loading import parse_section
from chordae.study.workspace.presets import dataset_changes
from chordae.tables.coding import UNDECLARED, Coding
from chordae.tables.column_names import DEMOGRAPHICS
from chordae.tables.table import Table
from chordae.tasks.data import Data
from chordae.tasks.metrics import Metrics
from chordae.tasks.outputs import truth_columns
from chordae.tasks.predictions import Predictions, choose, parse_predictions, predictions_table
from chordae.tasks.scores import EXAMINATIONS
from chordae.tasks.transport import Site, Transport

SEEN = "a recording or a patient that the model was developed on"


@dataclass(frozen=True, kw_only=True)
class Request:
    """Which cohort to score, and how to read it."""

    dataset: str
    path: Path | Table
    definitions: Path | None = None
    columns: Mapping[str, str] = field(default_factory=dict)  # by the model's label
    by: Sequence[str] | None = None  # None: those that the pipeline suggests for this data set
    split: str | None = None
    max_unreadable: float | None = None
    developed_on: PatientSet | None = None

    @property
    def location(self) -> Path:
        return self.path.path if isinstance(self.path, Table) else self.path


def score_site(model: SavedModel, request: Request, data_docs: Path | None = None) -> Site:
    dataset = read_dataset(model.pipeline, request.dataset, request.path, request.definitions)
    dataset = check_dataset(dataset, data_docs)
    columns = _label_columns(model, dataset.table, request.columns)
    table, chosen = _in_split(model, under_model_names(dataset.table, columns), request)
    covariates, by = _covariates(model, table, request)
    model = with_dataset_settings(model, request.dataset, request.max_unreadable)
    folder = dataset.table.path.parent if request.dataset == MANIFEST else request.location
    manifest = manifest_of(model, table, folder, covariates)
    cohort = Cohort.of(manifest)
    set_aside = eligibility.duplicates(cohort).mask(_seen(model, cohort, request), SEEN)
    scored = score_cohort(model, cohort, folder, manifest.source, set_aside, with_variations=True)
    called = model.ensemble.with_calls(model.calibrators, scored.raw)
    rows = called.join(
        scored.cohort.examinations.set_index("exam_id")[[*covariates, "synthetic"]], on="exam_id"
    )
    rows["synthetic"] |= model.synthetic
    return Site(
        name=request.dataset,
        predictions=_labelled(Predictions.of(rows, model.targets), dataset.table.path),
        covariates=covariates,
        labels=list(columns),
        by=by,
        flow=eligibility.joined_flows([*dataset.flow, *(chosen if dataset.flow else [])], scored.flow),
        notes=[*dataset.notes, *scored.notes],
        warnings=prediction_warnings(model.ensemble.method, scored.tables.get(EXAMINATIONS, called)),
        excluded=scored.excluded,
        tables=scored.tables,
        relabellings=[
            replace(each, label=label)
            for each in dataset.relabellings
            for label, column in columns.items()
            if each.label == column
        ],
        variations=scored.variations,
        recordings=scored.cohort.recordings["sha256"].tolist(),
    )


def read_site(
    source: Path | Table, name: str, covariates: Sequence[str], coding: Coding = UNDECLARED
) -> Site:
    """The main variant of a predictions table, on its test split if it has one."""
    table = predictions_table(source, covariates)
    shared = [column for column in covariates if table.find(column)]
    found = parse_predictions(table, shared, coding)
    if TEST not in found.splits and len(found.splits) > 1:
        raise InputError(f"{table.path}: it has several splits, and none is called {TEST}.")
    rows = found.rows(choose(MAIN, found.variants, f"{table.path}: the variant"), found.splits[0])
    return Site(name=name, predictions=replace(found, frame=rows), covariates=shared)


def _seen(model: SavedModel, cohort: Cohort, request: Request) -> pd.Series:
    """Identifiers are compared within one data set, or where a recording shows that they are the study's."""
    exams, recordings, development = cohort.examinations, cohort.recordings, request.developed_on
    if development is None:
        return pd.Series(False, recordings.index)
    by_content = development.has_recording(recordings["sha256"].fillna(""))
    patients = recordings["exam_id"].map(exams.set_index("exam_id")["patient_id"])
    by_name = patients.isin(development.patients)
    if request.dataset != MANIFEST:
        return by_content | (by_name & (request.dataset == model.data.dataset))
    return patients.isin(patients[by_content]) | (by_name & (by_name & by_content).any())


def _label_columns(model: SavedModel, table: Table, given: Mapping[str, str]) -> dict[str, str]:
    """A label that is not mapped goes by its own name, where the table has that."""
    found = {label: table.find(label) for label in model.data.labels}
    found |= {label: str(table.text(column).name) for label, column in given.items()}
    if found and not any(found.values()):
        raise InputError(
            f"{table.path}: no column is one of the model's labels ({first_few(found, 12)}). Map them with "
            f"--label MODEL=COLUMN. It has {first_few(table.columns, 20)}."
        )
    return {label: column for label, column in found.items() if column}


def _in_split(model: SavedModel, table: Table, request: Request) -> tuple[Table, list[FlowStep]]:
    """On the data set that a model came from, only the test split is new to it."""
    at_home = MANIFEST != request.dataset == model.data.dataset and table.find("split")
    if not (name := request.split or (TEST if at_home else None)):
        return table, []
    stated = table.text("split").str.lower()
    kept = (stated if (stated == name.lower()).any() else split_names(table)) == name.lower()
    if not kept.any():
        raise InputError(
            f"{table.path}: no row is in the split {name!r}. It has {first_few(stated.unique())}."
        )
    rows = replace(table, frame=table.frame[kept])
    patients = rows.text("patient_id")
    exams = rows.text("exam_id") if rows.find("exam_id") else patients
    return rows, [
        FlowStep(f"In the {name} split", patients.nunique(), exams.nunique(), rows.text("path").nunique())
    ]


def _covariates(model: SavedModel, table: Table, request: Request) -> tuple[list[str], list[str]]:
    """The columns that describe the cohort, and those that divide it."""
    preset = dataset_changes(model.pipeline, request.dataset)
    data = preset.get("data", {})
    usual = [
        name
        for name in data.get("covariates", DEMOGRAPHICS)
        if table.find(name) and name not in model.data.labels
    ]
    suggested = [name for name in preset.get("evaluate", {}).get("by", DEMOGRAPHICS) if name in usual]
    spellings = {table.find(name): name for name in usual}
    found = (str(table.text(name).name) for name in (suggested if request.by is None else request.by))
    by = list(dict.fromkeys(spellings.get(column, column) for column in found))
    covariates = list(dict.fromkeys([*usual, *by]))
    parse_section(Data, {"labels": model.data.labels, "covariates": covariates}, "--by")
    return covariates, by


def _labelled(predictions: Predictions, source: Path) -> Predictions:
    """Without the targets whose truth no row has."""
    frame, targets = predictions.frame, predictions.targets
    if not (kept := tuple(each for each in targets if Metrics.of(each).truth(frame).count())):
        raise InputError(f"{source}: {Transport.of(targets[0]).no_truth}")
    unlabelled = truth_columns([each for each in targets if each not in kept])
    return Predictions(frame.drop(columns=unlabelled, errors="ignore"), kept)  # not every task has one
