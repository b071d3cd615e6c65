"""CAMUS (Leclerc et al., IEEE TMI 2019), as triage by ejection fraction."""

import re
from pathlib import Path

import pandas as pd

from chordae.cohort.datasets import Dataset
from chordae.console import say
from chordae.errors import InputError
from chordae.fingerprint import file_hash
from chordae.report.flow import FlowStep
from chordae.tables.reading import read_table
from chordae.tables.table import Table

IMAGES, SPLITS, FRACTIONS = "database_nifti", "database_split", "ef_from_masks.csv"
_VIEWS = ("2CH", "4CH")
# Per cent. Each class runs from its bound up to the next, as in the ESC's classes of heart failure.
_CLASSES = {"reduced": 0, "mild": 40, "normal": 50}


def read(folder: Path) -> Dataset:
    """One row a sequence or, in a copy that has none, a row for each of the ED and ES frames."""
    patients = sorted(path for path in (folder / IMAGES).glob("patient*") if path.is_dir())
    if not patients:
        raise InputError(f"{folder}: not a copy of CAMUS, which holds {IMAGES}/patient0001/ and so on.")
    listed, splits = _listed_fractions(folder), _splits(folder)
    rows = []
    for patient in patients:
        fraction = listed[patient.name] if patient.name in listed else _stated_fraction(patient)
        function = max(
            (name for name, bound in _CLASSES.items() if fraction >= bound), key=_CLASSES.__getitem__
        )
        rows += [
            (patient.name, path.relative_to(folder).as_posix(), view, splits.get(patient.name), function)
            for view in _VIEWS
            for path in _recordings(patient, view)
        ]
    columns = ["patient_id", "path", "view", "split", "function"]
    return _without_shared(pd.DataFrame(rows, range(1, len(rows) + 1), columns, dtype="str"), folder)


def _without_shared(rows: pd.DataFrame, folder: Path) -> Dataset:
    """Patients 33 and 68 have the same 4CH ED frame. Nothing says whose it is, so neither keeps it."""
    hashes = rows["path"].map(lambda path: file_hash(folder / path) if (folder / path).is_file() else path)
    shared = hashes.duplicated(keep=False)
    for path in rows["path"][shared]:
        say(f"  Excluded {path}: another recording has the same content")
    steps = {
        "In the data set": rows,
        "After excluding recordings that are copies of one another": rows[~shared],
    }
    flow = [
        FlowStep(description, own["patient_id"].nunique(), own["patient_id"].nunique(), len(own))
        for description, own in steps.items()
    ]
    return Dataset(Table(folder / IMAGES, rows[~shared]), flow)


def _recordings(patient: Path, view: str) -> list[Path]:
    sequence, *frames = (
        patient / f"{patient.name}_{view}_{part}.nii.gz" for part in ("half_sequence", "ED", "ES")
    )
    return [sequence] if sequence.is_file() else frames


def _listed_fractions(folder: Path) -> dict[str, float]:
    if not (folder / FRACTIONS).is_file():
        return {}
    table = read_table(folder / FRACTIONS, required=("patient_id", "ef"))
    fractions = table.numbers("ef")
    table.refuse(~fractions.between(1, 100), "ef", "not an ejection fraction in per cent")
    table.refuse(table.text("patient_id").duplicated(keep=False), "patient_id", "listed twice")
    return dict(zip(table.text("patient_id"), fractions, strict=True))


def _stated_fraction(patient: Path) -> float:
    info = patient / "Info_4CH.cfg"
    stated = re.search(r"^(?:EF|LVef): *(\d+\.?\d*)\s*$", info.read_text(), re.M) if info.is_file() else None
    if not stated:
        raise InputError(f"{patient}: neither {info.name} nor {FRACTIONS} gives the ejection fraction.")
    return float(stated[1])


def _splits(folder: Path) -> dict[str, str]:
    lists = {
        split: folder / SPLITS / f"subgroup_{split}.txt" for split in ("training", "validation", "testing")
    }
    return {
        name: split for split, path in lists.items() if path.is_file() for name in path.read_text().split()
    }
