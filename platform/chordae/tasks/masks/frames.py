"""Reads a segmentation's predictions table: one row a labelled frame, structure and variant."""

from collections.abc import Container

import pandas as pd

from chordae.evaluation.overlap import OVERLAPS
from chordae.tables.table import Table
from chordae.tasks.masks.scores import ABSENT, FRAME_METRICS, MILLIMETRES, PIXELS, STRUCTURE
from chordae.tasks.predictions import one_spelling

SUBGROUPS = ("view", "phase", "quality")
NO_PENALTY = "an empty prediction has no penalty"
PENALTY_ADVICE = (
    "For a mean over all frames, give each failure a penalty that no prediction could exceed, such as the "
    "picture’s diagonal."
)
WHERE_SEGMENTED = "_where_segmented"  # after a distance's name: its mean without the failures
_MISSING = (
    "missing. An empty prediction has a Dice of 0. Where the reference lacks the structure too, give 1 in "
    f"the column {ABSENT}"
)
_INFINITE = ("inf", "+inf", "infinity", "∞")


def metrics_in(columns: Container[str]) -> list[str]:
    return [metric for metric in FRAME_METRICS if metric in columns]


def distances_in(columns: Container[str]) -> list[str]:
    return [metric for metric in metrics_in(columns) if metric not in OVERLAPS]


def unpenalised(rows: pd.DataFrame) -> list[str]:
    """The distances that some failure lacks. Any mean of the rest would reward giving up."""
    return [name for name in distances_in(rows) if rows[name].hasnans]


def of_structure(rows: pd.DataFrame, name: str) -> pd.Series:
    return rows[STRUCTURE] == name if STRUCTURE in rows else pd.Series(True, rows.index)


def is_judged(rows: pd.DataFrame, name: str) -> pd.Series:
    """The rows that count for a structure: those where the reference has it, or the prediction does."""
    return of_structure(rows, name) & rows["dice"].notna()


def facing(rows: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
    """Beside a model that drew an absent structure, one that did not is flawless. The rows must align."""
    right = rows["dice"].isna().to_numpy() & other["dice"].notna().to_numpy()
    return rows.assign(**{name: rows[name].mask(right, float(name in OVERLAPS)) for name in metrics_in(rows)})


def parse_frames(table: Table) -> dict[str, pd.Series]:
    """A failure's distances are NaN where the table states no penalty."""
    described = filter(table.find, (*SUBGROUPS, "recording"))
    columns = {name: one_spelling(table.text(name), any_case=True) for name in described}
    if table.find("frame"):
        columns["frame"] = (
            table.numbers("frame") if table.is_numeric("frame") else table.text("frame").str.upper()
        )
    if table.find(STRUCTURE):
        table.refuse(table.text(STRUCTURE).isna(), STRUCTURE, "missing")
        columns[STRUCTURE] = one_spelling(table.text(STRUCTURE), any_case=True)
    overlap = table.numbers("dice")
    absent = table.binary(ABSENT) == 1 if table.find(ABSENT) else pd.Series(False, overlap.index)
    failed = table.binary("failed") == 1 if table.find("failed") else absent & (overlap == 0)
    blank = absent & ~failed  # whatever stands in for the figures of two empty masks
    for name in filter(table.find, OVERLAPS):
        values = columns[name] = table.numbers(name).mask(blank)
        table.refuse(values.isna() & ~blank, name, _MISSING)
        table.refuse((values < 0) | (values > 1), name, "outside 0 to 1; give a proportion, not per cent")
    partial = (overlap > 0) & (failed | (overlap < 1))
    table.refuse(absent & partial, "dice", "above 0, although the reference lacks the structure")
    overlap = columns["dice"]
    for name in filter(table.find, (*MILLIMETRES, *PIXELS)):
        distance = table.numbers(name, _INFINITE)
        if distance.isna().all() and (overlap > 0).any():
            continue
        table.refuse(distance.isna() & (overlap > 0), name, "missing, although the prediction is not empty")
        table.refuse((distance < 0) & (overlap > 0), name, "negative")
        # Masks that do not overlap cannot lie at no distance: that is a stand-in for an empty prediction.
        columns[name] = distance.mask(blank | ((overlap == 0) & (distance <= 0)))
        failed |= columns[name].isna() & ~blank
    for name in distances_in(columns):
        # A penalty that an attempt has exceeded would reward giving up.
        attempts = columns[name].mask(failed).groupby(columns.get(STRUCTURE, failed & False)).transform("max")
        columns[name] = columns[name].mask(failed & (columns[name] < attempts))
    return columns | {"failed": failed.astype(int)} | ({ABSENT: absent.astype(int)} if absent.any() else {})
