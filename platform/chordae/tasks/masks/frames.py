"""Reads a segmentation's predictions table: one row a labelled frame and variant."""

from collections.abc import Container

import pandas as pd

from chordae.tables.table import Table
from chordae.tasks.masks.scores import MILLIMETRES, PIXELS
from chordae.tasks.predictions import one_spelling

MASK = "mask"  # the `label` of metrics.csv
SUBGROUPS = ("view", "phase", "quality")
NO_PENALTY = "an empty prediction has no penalty"
PENALTY_ADVICE = (
    "For a mean over all frames, give each failure a penalty that no prediction could exceed, such as the "
    "picture’s diagonal."
)
WHERE_SEGMENTED = "_where_segmented"  # after a distance's name: its mean without the failures
_INFINITE = ("inf", "+inf", "infinity", "∞")


def metrics_in(columns: Container[str]) -> list[str]:
    return [metric for metric in ("dice", *MILLIMETRES, *PIXELS) if metric in columns]


def distances_in(columns: Container[str]) -> list[str]:
    return metrics_in(columns)[1:]


def unpenalised(rows: pd.DataFrame) -> list[str]:
    """The distances that some failure lacks. Any mean of the rest would reward giving up."""
    return [name for name in distances_in(rows) if rows[name].hasnans]


def parse_frames(table: Table) -> dict[str, pd.Series]:
    """A failure's distances are NaN where the table states no penalty."""
    described = filter(table.find, (*SUBGROUPS, "recording"))
    columns = {name: one_spelling(table.text(name), any_case=True) for name in described}
    if table.find("frame"):
        columns["frame"] = (
            table.numbers("frame") if table.is_numeric("frame") else table.text("frame").str.upper()
        )
    overlap = columns["dice"] = table.numbers("dice")
    table.refuse(overlap.isna(), "dice", "missing. An empty prediction has a Dice of 0")
    table.refuse(~overlap.between(0, 1), "dice", "outside 0 to 1; give a proportion, not per cent")
    failed = table.binary("failed") == 1 if table.find("failed") else overlap.isna()
    for name in filter(table.find, (*MILLIMETRES, *PIXELS)):
        distance = table.numbers(name, _INFINITE)
        if distance.isna().all() and (overlap > 0).any():
            continue
        table.refuse(distance.isna() & (overlap > 0), name, "missing, although the prediction is not empty")
        table.refuse((distance < 0) & (overlap > 0), name, "negative")
        # Masks that do not overlap cannot lie at no distance: that is a stand-in for an empty prediction.
        columns[name] = distance.mask((overlap == 0) & (distance <= 0))
        failed |= columns[name].isna()
    for name in distances_in(columns):
        # A penalty that an attempt has exceeded would reward giving up.
        columns[name] = columns[name].mask(failed & (columns[name] < columns[name][~failed].max()))
    return columns | {"failed": failed.astype(int)}
