"""Compares a model with each human reader, on the examinations that the reader called."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from chordae.core.errors import InputError, first_few
from chordae.evaluation.comparison import Comparison, Pair, compare
from chordae.evaluation.rater_agreement import Agreement, agreements
from chordae.evaluation.resampling import Bootstrap, patient_codes
from chordae.tables.coding import UNDECLARED, Coding
from chordae.tables.reading import read_table
from chordae.tables.table import Table
from chordae.tasks.comparison import common_split, named
from chordae.tasks.evaluation import EvaluatedModel, LabelledRows
from chordae.tasks.metrics import Metrics
from chordae.tasks.predictions import one_spelling


def holds_calls(table: Table) -> bool:
    return bool(table.find("reader") and table.find("call"))


def read_calls(path: Path) -> Table:
    return read_table(path, required=("exam_id", "reader", "call"))


def compare_readers(
    model: EvaluatedModel, table: Table, labels: Sequence[str] = (), coding: Coding = UNDECLARED
) -> tuple[Comparison, list[Agreement]]:
    label, *others = labels = labels or model.predictions.names
    if others:
        raise InputError(f"{table.path}: say with --label which of {first_few(labels)} the readers called.")
    metrics = replace(Metrics.of(model.predictions.target(label)), coding=coding)
    split = common_split([model], model.options.split)
    model, calls = replace(model, split=split), _reader_keys(table).assign(call=metrics.parse_calls(table))
    if "exam_id" not in model.rows:
        raise InputError(f"{model.source}: no column 'exam_id', by which the readers' calls are joined.")
    rows = model.rows[metrics.truth(model.rows).notna()]
    calls["row"] = pd.Index(rows["exam_id"]).get_indexer(calls["exam_id"])
    usable = calls[(calls["row"] >= 0) & calls["call"].notna()]
    if usable.empty:
        raise InputError(
            f"{table.path}: no call is for a labelled examination of {model.source} (split {split!r})."
        )
    patient = patient_codes(rows["patient_id"].iloc[usable["row"]])
    pairs: list[Pair] = []
    for reader, called in usable.assign(patient=patient).groupby("reader"):
        labelled = LabelledRows(model, metrics.target, rows.iloc[called["row"]], called["patient"].to_numpy())
        found = metrics.reader_pairs(labelled, called["call"])
        pairs += named((replace(pair, folds=(labelled.folds, None)) for pair in found), model, reader)
    warnings = []
    if left_out := len(calls) - len(usable):
        warnings.append(
            f"{left_out:,} of {len(calls):,} calls are left out: "
            "empty, or for no labelled examination of this split."
        )
    if any(len(pair.a.patient) < len(rows) for pair in pairs):
        warnings.append(
            f"The cohorts differ: of the model's {len(rows):,} examinations, "
            "each comparison uses only those that its reader called."
        )
    by_reader = usable.pivot(index="row", columns="reader", values="call")
    read = rows.iloc[by_reader.index]
    labelled, options = (
        LabelledRows(model, metrics.target, read, patient_codes(read["patient_id"])),
        model.options,
    )
    comparison = compare(pairs, warnings, options.bootstrap, options.seed)
    if not (ratings := metrics.ratings(labelled, {str(name): each for name, each in by_reader.items()})):
        return comparison, []
    bootstrap = Bootstrap(int(labelled.patient.max()) + 1, options.bootstrap, options.seed)
    return comparison, agreements(label, ratings, labelled.patient, bootstrap, model.is_cross_validated)


def _reader_keys(table: Table) -> pd.DataFrame:
    calls = pd.DataFrame({name: table.text(name) for name in ("exam_id", "reader")})
    for name, values in calls.items():
        table.refuse(values.isna(), name, "missing")
    calls["reader"] = one_spelling(calls["reader"])
    table.refuse(calls.duplicated(keep=False), "exam_id", "the same reader calls this examination twice")
    return calls
