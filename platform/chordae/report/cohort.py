"""Tables that describe a cohort: its flow, and its patients' baseline characteristics."""

from collections.abc import Sequence

import pandas as pd

from chordae.cohort.flow import FlowStep
from chordae.evaluation.baseline_table import Characteristic, describe
from chordae.evaluation.rare_values import FEWEST_PATIENTS, POOLED, POOLING
from chordae.report import formatting as text
from chordae.report.blocks import Table


def flow_table(steps: Sequence[FlowStep], unit: str = "examination") -> Table:
    counted = list(dict.fromkeys(("patients", f"{unit}s", "recordings")))
    rows = [[step.description, *(text.count(getattr(step, name)) for name in counted)] for step in steps]
    return Table(["Step", *map(str.capitalize, counted)], rows, "Cohort flow: what remains after each step.")


def usage_table(usage: Sequence[FlowStep], unit: str = "examination") -> Table:
    counts = flow_table(usage, unit)
    note = (
        "Where several folds have a model, a patient can train one and be scored by another. Only those who "
        "are scored have figures below."
    )
    return Table(["Use", *counts.header[1:]], counts.rows, "What the patients were used for.", note)


def baseline_table(
    patients: pd.DataFrame, covariates: Sequence[str], group: pd.Series, caption: str
) -> Table:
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
        largest = found.quartiles.abs().max(axis=None)
        digits = next(d for d, limit in enumerate((100, 10, 0.1, 0.01, -1)) if not largest <= limit)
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
                text.share(counts[name], size) if size >= FEWEST_PATIENTS else text.ABSENT
                for name, size in sizes.items()
            ]
    test, blank = [text.p_value(found.p), found.test] * tested, ["", ""] * tested
    rows = [[name, *row, *(blank if index else test)] for index, (name, row) in enumerate(cells.items())]
    return rows + too_few
