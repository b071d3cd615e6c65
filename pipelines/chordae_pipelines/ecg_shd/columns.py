"""Gives a manifest the columns that an ECG model reads, from the files where it lacks them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from chordae.cohort.manifest import SEXES, file_paths
from chordae.recordings.ecg.reading import read_stated
from chordae.tables.frames import cells
from chordae.tables.table import MISSING_MARKERS, Table
from chordae_pipelines.ecg_shd.statements import findings_of
from chordae_pipelines.ecg_shd.tabular import FEATURES, MEASUREMENTS

_FLAGS = ("paced", "poor_quality")
_OTHER_NAMES = {"paced": "ventricular_pacing_flag"}
# Many sources have none of these. Any other absent column is more likely misspelt, and stays an error.
_OPTIONAL = ("atrial_rate", *_FLAGS)
_NO_SEX = ("u", "o", "unknown", "other", *MISSING_MARKERS)
# Wide enough for any patient. A value beyond them is in another unit, or stands for a missing one.
_PLAUSIBLE = {
    "age": (0, 125),
    "ventricular_rate": (10, 400),
    "atrial_rate": (10, 1000),
    **dict.fromkeys(("pr_interval", "qrs_duration", "qt_corrected"), (1, 5000)),
}


def complete(
    table: Table, folder: Path, wanted: Sequence[str], missing_codes: Sequence[float | str]
) -> Table:
    """Each ECG is an examination of its own. A column of the manifest comes before what the files state."""
    names = {
        found: name
        for name, other in _OTHER_NAMES.items()
        if (found := table.find(other)) and not table.find(name)
    }
    if names:
        table = replace(table, frame=table.frame.rename(columns=names))
    if not table.find("exam_id") or not (exams := table.text("exam_id")).count():
        table = _with(table, {table.find("exam_id") or "exam_id": file_paths(table)})
    elif not exams.is_unique:
        twice = exams.duplicated(keep=False) & exams.notna()
        table.refuse(twice, "exam_id", "an examination is one ECG, so each needs an exam_id of its own")
    if absent := [name for name in wanted if name in (*FEATURES, *_FLAGS) and not table.find(name)]:
        table = _with(table, _from_files(file_paths(table), folder, absent))
    for name in (name for name in wanted if name in _PLAUSIBLE and table.find(name)):
        values, (low, high) = table.numbers(name, missing_codes).to_numpy(), _PLAUSIBLE[name]
        cause = f"outside {low} to {high}. Give years, beats a minute and milliseconds, or leave it empty"
        table.refuse(((values < low) & (values != 0)) | (values > high), name, cause)
    spelt = {table.find(name): table.binary(name) for name in _FLAGS if name in wanted}
    # Numeric codes may define subgroups as they are. A model that reads sex refuses them.
    if "sex" in wanted and table.find("sex") and not table.is_numeric("sex"):
        spelt[table.find("sex")] = _sex(table)
    return _with(table, {str(name): values.astype("str") for name, values in spelt.items()})


def _with(table: Table, columns: dict[str, pd.Series]) -> Table:
    return replace(table, frame=table.frame.assign(**columns)) if columns else table


def _from_files(paths: pd.Series, folder: Path, names: Sequence[str]) -> dict[str, pd.Series]:
    stated = pd.DataFrame([read_stated(folder / path) for path in paths.fillna("")], paths.index)
    measured = any(name in stated for name in MEASUREMENTS)
    known = [name for name in names if name in (*stated, *_OPTIONAL) or (measured and name in MEASUREMENTS)]
    stated = stated.reindex(columns=[*FEATURES, "statements"]).astype("str")
    found = findings_of(stated["statements"])
    columns = {
        **{name: _plausible(pd.to_numeric(stated[name], errors="coerce"), name) for name in _PLAUSIBLE},
        "paced": found["paced"],
        "poor_quality": found[["poor_quality", "lead_reversal"]].max(axis="columns"),
        "sex": stated["sex"].str.lower().map(SEXES),
    }
    return {name: columns[name].astype("str") for name in known}


def _plausible(values: pd.Series, name: str) -> pd.Series:
    """A user cannot mend a value inside a file, so an impossible one is missing, and is counted as such."""
    return values.where(values.between(*_PLAUSIBLE[name]) | (values == 0))


def _sex(table: Table) -> pd.Series:
    text = table.text("sex")
    spelt = [cell and cell.lower() for cell in cells(text)]
    cause = "not male or female. Leave it empty if it is unknown"
    table.refuse([cell not in (*SEXES, *_NO_SEX, None) for cell in spelt], "sex", cause)
    return pd.Series(list(map(SEXES.get, spelt)), text.index, "str")
