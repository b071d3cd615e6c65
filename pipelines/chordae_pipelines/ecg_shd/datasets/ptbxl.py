"""PTB-XL (Wagner et al., Scientific Data 2020), as PhysioNet ships it."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from chordae.cohort.datasets import Dataset
from chordae.report.formatting import count
from chordae.tables.reading import read_table
from chordae.tables.table import Table
from chordae_pipelines.ecg_shd.datasets import SHARED_FINDINGS
from chordae_pipelines.ecg_shd.tabular import FEMALE, MALE

_REQUIRED = ("ecg_id", "patient_id", "age", "sex", "scp_codes", "strat_fold", "filename_lr", "filename_hr")
_HIDDEN_AGE, _OLDEST = 300, 90  # later releases write 300 for anyone over 89
_HELD_OUT_FOLDS = {9: "validation", 10: "test"}  # as its authors recommend


def read(folder: Path) -> Dataset:
    """The 500 Hz records where they were downloaded. A statement counts whatever its likelihood."""
    table = read_table(folder / "ptbxl_database.csv", required=_REQUIRED)
    sex, age = table.numbers("sex"), table.numbers("age")
    table.refuse(sex.notna() & ~sex.isin([0, 1]), "sex", "neither 0 (male) nor 1 (female)")
    columns = {
        "patient_id": table.text("patient_id").str.removesuffix(".0"),
        "exam_id": table.text("ecg_id"),
        "path": table.text("filename_hr" if (folder / "records500").is_dir() else "filename_lr") + ".hea",
        "split": table.numbers("strat_fold").map(_HELD_OUT_FOLDS).fillna("train"),
        "age": age.mask(age == _HIDDEN_AGE, _OLDEST),
        "sex": sex.map({0: MALE, 1: FEMALE}),
        **{name: table.text(name) for name in ("device", "site") if table.find(name)},
    }
    if table.find("recording_date"):
        columns["acquired_at"] = table.text("recording_date")
    statements = _statements(table, folder)
    columns["paced"] = statements["PACE"]
    hidden = int((age == _HIDDEN_AGE).sum())
    notes = [f"PTB-XL hides ages over 89, so the age is taken as {_OLDEST} for {count(hidden, 'ECG')}."]
    frame = pd.DataFrame(columns | statements).astype("str")
    return Dataset(replace(table, frame=frame, separator=None), notes=notes if hidden else ())


def _statements(table: Table, folder: Path) -> dict[str, pd.Series]:
    """A column for each statement, for each diagnostic class as `class_<name>`, and for each shared name."""
    listed = table.text("scp_codes").fillna("").str.findall(r"'([^']+)'\s*:").map(set)
    table.refuse(listed.map(len) == 0, "scp_codes", "no statement, such as {'NORM': 100.0}")
    codes = {code: {code} for code in sorted({"PACE"}.union(*listed))}
    codes |= {name: {code} for name, (_, code) in SHARED_FINDINGS.items()}
    if (path := folder / "scp_statements.csv").is_file():
        known = read_table(path, required=("diagnostic_class",)).frame
        codes |= {f"class_{name}": set(rows.iloc[:, 0]) for name, rows in known.groupby("diagnostic_class")}
    return {name: 1 - listed.map(wanted.isdisjoint).astype(int) for name, wanted in codes.items()}
