"""The section on who is in the cohort."""

from collections.abc import Sequence

import pandas as pd

from chordae.evaluation.baseline import RARE, Characteristic, describe, one_row_a_patient
from chordae.evaluation.results import Evaluation
from chordae.report import formatting as text
from chordae.report.blocks import Block, Section, Table
from chordae.report.flow import FlowStep


def cohort_section(
    evaluation: Evaluation,
    covariates: Sequence[str],
    flow: Sequence[FlowStep] = (),
    everyone: pd.DataFrame | None = None,
) -> Section:
    """`everyone` also has those who were only trained on, and the labels by which to describe them."""
    frame, labels = evaluation.predictions.frame, evaluation.predictions.labels
    rows = frame[(frame["variant"] == evaluation.variants[0]) & frame["split"].isin(evaluation.splits)]
    blocks: list[Block] = [flow_table(flow)] if flow else []
    blocks.append(_outcomes(evaluation, rows))
    if not covariates:
        return Section("Cohort", blocks)
    rows = rows if everyone is None else everyone
    labels = {label: classes for label, classes in labels.items() if f"y_{label}" in rows}
    patients = one_row_a_patient(rows)
    scope = (
        " Each patient counts once, by the examination whose identifier sorts first."
        if len(patients) < len(rows)
        else ""
    )
    if len(evaluation.splits) > 1:
        blocks.append(
            _baseline(patients, covariates, patients["split"].str.capitalize(), f"Patients by split.{scope}")
        )
    if len(labels) == 1:
        (label,) = labels
        truth = patients[f"y_{label}"]
        outcome = truth if labels[label] else truth.map({0: "Negative", 1: "Positive"})
        known = outcome.notna()
        blocks.append(_baseline(patients[known], covariates, outcome[known], f"Patients by {label}.{scope}"))
    elif len(evaluation.splits) == 1:
        blocks.append(_baseline(patients, covariates, pd.Series("All", patients.index), f"Patients.{scope}"))
    return Section("Cohort", blocks)


def flow_table(steps: Sequence[FlowStep]) -> Table:
    rows = [
        [step.description, *map(text.count, (step.patients, step.examinations, step.recordings))]
        for step in steps
    ]
    return Table(
        ["Step", "Patients", "Examinations", "Recordings"], rows, "Cohort flow: what remains after each step."
    )


def _outcomes(evaluation: Evaluation, rows: pd.DataFrame) -> Table:
    splits = sorted(evaluation.splits)
    parts = [rows[rows["split"] == split] for split in splits]
    cells = [
        ["Patients", *(text.count(part["patient_id"].nunique()) for part in parts)],
        [
            "Examinations" if evaluation.predictions.labels else "Labelled frames",
            *(text.count(len(part)) for part in parts),
        ],
    ]
    for label, classes in evaluation.predictions.labels.items():
        truths = [part[f"y_{label}"] for part in parts]
        for name, value in {f"{label}: {name}": name for name in classes}.items() or [
            (f"{label}: positive", 1)
        ]:
            cells.append([name, *(_share(truth.isin([value]).sum(), truth.count()) for truth in truths)])
        if any(truth.hasnans for truth in truths):
            cells.append(
                [f"{label}: unknown, so left out", *(text.count(truth.isna().sum()) for truth in truths)]
            )
    return Table(["", *(split.capitalize() for split in splits)], cells, "What was evaluated.")


def _share(part: int, whole: int) -> str:
    return f"{text.count(part)} ({text.percent(part / whole)})" if whole else text.ABSENT


def _baseline(patients: pd.DataFrame, covariates: Sequence[str], group: pd.Series, caption: str) -> Table:
    sizes = group.value_counts().sort_index()
    described = [describe(patients, name, group) for name in covariates]
    tested = len(sizes) > 1
    rows = [
        row if tested or len(row) == 1 else row[:-2]
        for each in described
        for row in _characteristic(each, sizes)
    ]
    header = ["", *(f"{name} (n = {size:,})" for name, size in sizes.items()), *["p", "Test"] * tested]
    note = f"Median [interquartile range] or n (%). Values that fewer than {RARE} patients have are pooled."
    return Table(header, rows, caption, note + " The tests leave out missing values." * tested)


def _characteristic(found: Characteristic, sizes: pd.Series) -> list[list[str]]:
    cells: dict[str, list[str]] = {}
    if found.quartiles is not None:
        digits = next(
            d
            for d, limit in enumerate((100, 10, 0.1, 0.01, -1))
            if not found.quartiles.abs().max(axis=None) <= limit
        )
        for name in sizes.index:
            low, median, high = (text.number(value, digits) for value in found.quartiles[name])
            cells.setdefault(found.name, []).append(
                median if median == text.ABSENT else f"{median} [{low} to {high}]"
            )
    for level, counts in found.counts.iterrows():
        cells[f"{found.name}: {level}"] = [_share(counts[name], size) for name, size in sizes.items()]
    test = [text.p_value(found.p), found.test]
    return [[name, *row, *(["", ""] if index else test)] for index, (name, row) in enumerate(cells.items())]
