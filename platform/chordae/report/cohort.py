"""The section on who is in the cohort."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from chordae.cohort.flow import FlowStep
from chordae.evaluation.baseline_table import Characteristic, describe, one_row_a_patient
from chordae.evaluation.rare_values import FEWEST_PATIENTS, POOLED, POOLING
from chordae.evaluation.results import Evaluation
from chordae.report import formatting as text
from chordae.report.blocks import Block, Section, Table


def cohort_section(
    evaluation: Evaluation,
    covariates: Sequence[str],
    flow: Sequence[FlowStep] = (),
    everyone: pd.DataFrame | None = None,
    usage: Sequence[FlowStep] = (),
) -> Section:
    """`everyone` also has those who were only trained on, and the labels by which to describe them."""
    frame, labels = evaluation.predictions.frame, evaluation.predictions.labels
    rows = frame[(frame["variant"] == evaluation.variants[0]) & frame["split"].isin(evaluation.splits)]
    blocks: list[Block] = [flow_table(flow)] if flow else []
    blocks += [_usage_table(usage)] if usage else []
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


def _usage_table(usage: Sequence[FlowStep]) -> Table:
    table = flow_table(usage)
    return replace(
        table,
        header=["Use", *table.header[1:]],
        caption="What the patients were used for.",
        note="Where several folds have a model, a patient can train one and be scored by another. Only "
        "those who are scored have figures below.",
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
        several = [part["patient_id"][part[f"y_{label}"].notna()].nunique() > 1 for part in parts]
        for name, value in {f"{label}: {name}": name for name in classes}.items() or [
            (f"{label}: positive", 1)
        ]:
            shares = (_share(truth.isin([value]).sum(), truth.count()) for truth in truths)
            cells.append(
                [name, *(own if shown else text.ABSENT for own, shown in zip(shares, several, strict=True))]
            )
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
    rows = [row for each in described for row in _characteristic(each, sizes, tested)]
    header = ["", *(f"{name} (n = {size:,})" for name, size in sizes.items()), *["p", "Test"] * tested]
    note = f"Median [interquartile range] or n (%). {POOLING} A smaller group has only its size."
    return Table(header, rows, caption, note + " The tests leave out missing values." * tested)


def _characteristic(found: Characteristic, sizes: pd.Series, tested: bool) -> list[list[str]]:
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
    too_few = []
    for level, counts in found.counts.iterrows():
        title = f"{found.name}: {level}"
        if level == POOLED and counts.sum() < FEWEST_PATIENTS:
            too_few.append([title, f"{text.count(counts.sum(), 'patient')} in all"])
        else:
            cells[title] = [
                _share(counts[name], size) if size >= FEWEST_PATIENTS else text.ABSENT
                for name, size in sizes.items()
            ]
    test, blank = [text.p_value(found.p), found.test] * tested, ["", ""] * tested
    rows = [[name, *row, *(blank if index else test)] for index, (name, row) in enumerate(cells.items())]
    return rows + too_few
