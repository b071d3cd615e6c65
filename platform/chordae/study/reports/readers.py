"""Pairs a model with each human reader, on the examinations that the reader called."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from chordae.core.errors import InputError, first_few
from chordae.evaluation.comparison import Pair
from chordae.evaluation.resampling import patient_codes
from chordae.tables.reading import read_table
from chordae.tables.table import Table
from chordae.tasks.classes.metrics import ClassStatistic
from chordae.tasks.classes.sample import class_arrays, class_outcomes, class_rule
from chordae.tasks.comparison import UNCHOSEN, Pairing, Side, common_split, scored_outcome
from chordae.tasks.evaluation_options import EvaluationOptions
from chordae.tasks.predictions import class_names, one_spelling


def holds_calls(table: Table) -> bool:
    return bool(table.find("reader") and table.find("call"))


def read_calls(path: Path) -> Table:
    return read_table(path, required=("exam_id", "reader", "call"))


def pair_readers(model: Side, table: Table, plan: EvaluationOptions, labels: Sequence[str] = ()) -> Pairing:
    labels = labels or list(model.predictions.labels)
    if len(labels) > 1:
        raise InputError(f"{table.path}: say with --label which of {first_few(labels)} the readers called.")
    label, split = labels[0], common_split([model], plan.split)
    if "exam_id" not in (rows := model.rows(split)):
        raise InputError(f"{model.source}: no column 'exam_id', by which the readers' calls are joined.")
    calls = _typed_calls(table, model.predictions.labels[label])
    rows = rows.dropna(subset=f"y_{label}")
    calls["row"] = pd.Index(rows["exam_id"]).get_indexer(calls["exam_id"])
    usable = calls[(calls["row"] >= 0) & calls["call"].notna()]
    if usable.empty:
        raise InputError(
            f"{table.path}: no call is for a labelled examination of {model.source} (split {split!r})."
        )
    patient = patient_codes(rows["patient_id"].iloc[usable["row"]])
    pairs: list[Pair] = []
    for reader, own in usable.assign(patient=patient).groupby("reader"):
        pairs += _pairs(model, reader, rows.iloc[own["row"]], own, label, split, plan)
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
    if not model.predictions.labels[label] and model.threshold(plan, split, label)[1] == UNCHOSEN:
        warnings.append(f"{model.calls(plan, split, label)} Give the model's own with --threshold.")
    return Pairing(pairs, warnings + model.shortfalls(plan, split, label))


def _typed_calls(table: Table, classes: Sequence[str]) -> pd.DataFrame:
    calls = pd.DataFrame({name: table.text(name) for name in ("exam_id", "reader")})
    for name, values in calls.items():
        table.refuse(values.isna(), name, "missing")
    calls["reader"] = one_spelling(calls["reader"])
    table.refuse(calls.duplicated(keep=False), "exam_id", "the same reader calls this examination twice")
    return calls.assign(call=class_names(table, "call", classes) if classes else table.binary("call"))


def _pairs(
    model: Side,
    reader: str,
    rows: pd.DataFrame,
    calls: pd.DataFrame,
    label: str,
    split: str,
    plan: EvaluationOptions,
) -> Iterator[Pair]:
    names, patient = (model.name, reader, split), calls["patient"].to_numpy()
    if not (classes := model.predictions.labels[label]):
        ours = scored_outcome(rows, label, patient, model.threshold(plan, split, label)[0])
        theirs = replace(ours, called=calls["call"].to_numpy(bool))
        yield Pair(*names, label, ours, theirs, scored=False, calls=model.calls(plan, split, label))
        return
    truth, probabilities, own = class_arrays(rows, label, classes)
    called = pd.Index(classes).get_indexer(calls["call"])
    joint = ClassStatistic(truth, own, patient, len(classes))
    yield Pair(
        *names,
        label,
        joint,
        replace(joint, called=called),
        calls=f"The model calls {class_rule(model.predictions, label)}.",
    )
    for position, outcome in enumerate(class_outcomes(truth, probabilities, own, patient)):
        reader_outcome = replace(outcome, called=called == position)
        yield Pair(
            *names, f"{label}_{classes[position]}", outcome, reader_outcome, scored=False, of_one_class=True
        )
