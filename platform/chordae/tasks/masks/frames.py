"""A segmentation's predictions table: one row a labelled frame and variant."""

from collections.abc import Sequence

import pandas as pd

from chordae.tables.coding import UNDECLARED, Coding
from chordae.tables.header import normalise_name
from chordae.tables.table import Table
from chordae.tasks.predictions import Predictions, covariate_column, key_columns, one_spelling

MASK = "mask"  # the `label` of metrics.csv
MILLIMETRES, PIXELS = ("hd95_mm", "assd_mm"), ("hd95_px", "assd_px")
SUBGROUPS = ("view", "phase", "quality")
# Those that a table has must tell its frames apart.
FRAME_KEYS = ("patient_id", "exam_id", "view", "recording", "phase", "frame")
NO_PENALTY = "an empty prediction has no penalty"
PENALTY_ADVICE = (
    "For a mean over all frames, give each failure a penalty that no prediction could exceed, such as the "
    "picture’s diagonal."
)
WHERE_SEGMENTED = "_where_segmented"  # after a distance's name: its mean without the failures
_INFINITE = ("inf", "+inf", "infinity", "∞")


def in_one_unit(rows: pd.DataFrame) -> pd.DataFrame:
    """Millimetres if every row has them, so that no mean mixes units or leaves frames out."""
    if not {*MILLIMETRES, *PIXELS} <= set(rows):
        return rows
    return rows.drop(columns=list(MILLIMETRES if rows["hd95_mm"].hasnans else PIXELS))


def metrics_in(rows: pd.DataFrame) -> list[str]:
    return [metric for metric in ("dice", *MILLIMETRES, *PIXELS) if metric in rows]


def holds_frames(table: Table) -> bool:
    return bool(table.find("dice")) and not any(
        normalise_name(column).startswith("y_") for column in table.columns
    )


def parse_frames(table: Table, covariates: Sequence[str] = (), coding: Coding = UNDECLARED) -> Predictions:
    """A failure's distances are NaN where the table states no penalty."""
    columns = key_columns(table, one_row_an_examination=False)
    if table.find("synthetic"):
        columns["synthetic"] = table.binary("synthetic")
    for name in filter(table.find, (*SUBGROUPS, "recording")):
        columns[name] = one_spelling(table.text(name), any_case=True)
    if table.find("frame"):
        columns["frame"] = (
            table.numbers("frame") if table.is_numeric("frame") else table.text("frame").str.upper()
        )
    for name in covariates:
        columns.setdefault(name, covariate_column(table, name, coding))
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
    frame = pd.DataFrame(columns).assign(failed=failed.astype(int))
    for name in distances_in(frame):
        # A penalty that an attempt has exceeded would reward giving up.
        frame[name] = frame[name].mask(failed & (frame[name] < frame[name][~failed].max()))
    identity = frame.filter([*FRAME_KEYS, "variant"])
    if "frame" in frame or "phase" in frame:
        table.refuse(
            identity.duplicated(keep=False),
            "patient_id",
            "a duplicate frame; keep one row of each, or tell them apart by exam_id, view, phase or frame",
        )
    if "variant" in frame and frame["variant"].nunique() == 1:
        frame = frame.drop(columns="variant")
    return Predictions.of(frame)


def distances_in(rows: pd.DataFrame) -> list[str]:
    return metrics_in(rows)[1:]


def unpenalised(rows: pd.DataFrame) -> list[str]:
    """The distances that some failure lacks. Any mean of the rest would reward giving up."""
    return [name for name in distances_in(rows) if rows[name].hasnans]
