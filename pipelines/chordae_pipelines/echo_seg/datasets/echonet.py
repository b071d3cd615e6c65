"""EchoNet-Dynamic (Ouyang et al., Nature 2020): four-chamber videos, each traced at ED and ES."""

from pathlib import Path

import numpy as np
import pandas as pd

from chordae.cohort.datasets import Dataset
from chordae.cohort.flow import FlowStep
from chordae.core.console import say
from chordae.core.errors import InputError, first_few
from chordae.tables.reading import read_table
from chordae.tables.table import Table
from chordae.tasks.masks.annotations import ED, ES
from chordae.tasks.masks.outlines import outline_text

FILE_LIST, TRACINGS, VIDEOS = "FileList.csv", "VolumeTracings.csv", "Videos"
_COORDINATES = ("X1", "Y1", "X2", "Y2")
_FEWEST_CHORDS = 3
_ONE_WAY = 0.9  # of the distance from chord to chord; two tracings of one frame go back to the start


def read(folder: Path) -> Dataset:
    """A row for each traced frame. The data set has one video a patient."""
    listed = read_table(_named(folder, FILE_LIST), required=("FileName", "Split"))
    names = _names(listed)
    listed.refuse(names.duplicated(keep=False), "FileName", "listed twice")
    outlines, videos = _outlines(_named(folder, TRACINGS)), _named(folder, VIDEOS).name
    lengths = (
        listed.numbers("NumberOfFrames") if listed.find("NumberOfFrames") else pd.Series(np.inf, names.index)
    )
    causes = {
        "videos with no tracing": ~names.isin(outlines),
        "videos with a malformed tracing": pd.Series(
            [not _sound(outlines.get(name, {}), length) for name, length in zip(names, lengths, strict=True)],
            names.index,
        ),
    }
    flow = [FlowStep("In the data set", *[len(names)] * 3)]
    for cause, marked in causes.items():
        if len(excluded := names[marked[names.index]]):
            say(f"  Excluded {len(excluded):,} {cause}: {first_few(excluded, len(excluded))}")
            names = names.drop(excluded.index)
            flow.append(FlowStep(f"After excluding {cause}", *[len(names)] * 3))
    splits = listed.text("Split")
    rows = [
        (
            row,
            name,
            f"{videos}/{name}.avi",
            "4CH",
            splits[row],
            f"{frame:g}",
            phases.get(frame),
            outline_text(outline),
        )
        for row, name in names.items()
        for phases in [_phases(outlines[name])]
        for frame, outline in outlines[name].items()
        if outline is not None
    ]
    table = pd.DataFrame(
        rows, columns=["row", "patient_id", "path", "view", "split", "frame", "phase", "outline"]
    )
    return Dataset(Table(listed.path, table.set_index("row").rename_axis(None).astype("str")), flow)


def _named(folder: Path, name: str) -> Path:
    for path in folder.iterdir():
        if path.name.casefold() == name.casefold():
            return path
    raise InputError(f"{folder}: not a copy of EchoNet-Dynamic, since it has no {name}.")


def _names(table: Table) -> pd.Series:
    table.refuse(table.text("FileName").isna(), "FileName", "missing")
    return table.text("FileName").str.replace(r"(?i)\.avi$", "", regex=True)


def _outlines(path: Path) -> dict[str, dict[float, np.ndarray | None]]:
    """By video and frame. None is a malformed one."""
    table = read_table(path, required=("FileName", "Frame", *_COORDINATES))
    lines = np.column_stack([table.numbers(column) for column in _COORDINATES])
    keys = pd.DataFrame({"name": _names(table), "frame": table.numbers("Frame").fillna(-1)})
    found: dict[str, dict[float, np.ndarray | None]] = {}
    for (name, frame), rows in keys.groupby(["name", "frame"]).indices.items():
        found.setdefault(name, {})[frame] = _outline(lines[rows][1:])  # the first is the long axis
    return found


def _outline(chords: np.ndarray) -> np.ndarray | None:
    """Down one end of the chords and back up the other. They must follow one another."""
    if len(chords) < _FEWEST_CHORDS or not np.isfinite(chords).all():
        return None
    one, other = chords[:, :2], chords[:, 2:]
    across = max(other - one, key=np.linalg.norm)
    turned = ((other - one) @ across < 0)[:, None]
    left, right = np.where(turned, other, one), np.where(turned, one, other)
    steps = np.diff((left + right) / 2 @ [across[1], -across[0]]) / max(np.linalg.norm(across), 1e-9)
    in_order = abs(steps.sum()) > max(_ONE_WAY * abs(steps).sum(), 1)
    return np.concatenate([left, right[::-1]]) if in_order else None


def _phases(outlines: dict[float, np.ndarray | None]) -> dict[float, str]:
    """The larger outline is ED."""
    areas = {
        frame: abs(np.linalg.det(np.stack([outline, np.roll(outline, 1, axis=0)], axis=1)).sum())
        for frame, outline in outlines.items()
        if outline is not None
    }
    smallest, *others = sorted(areas, key=areas.__getitem__)
    return {smallest: ES, others[-1]: ED} if others else {}


def _sound(outlines: dict[float, np.ndarray | None], frames: float) -> bool:
    return all(
        outline is not None and frame >= 0 and not frame >= frames for frame, outline in outlines.items()
    )
