"""The COVID-BLUES data set (Wiedemann et al., IEEE JBHI 2025), in the layout of its repository."""

import re
from dataclasses import replace
from pathlib import Path

import pandas as pd

from chordae.cohort.folders import list_files
from chordae.core.console import say
from chordae.core.errors import InputError, first_few
from chordae.tables.reading import read_table
from chordae.tables.table import Table

CLINICAL = "clinical_variables.csv"
VIDEOS = "lus_videos"
_VIDEO_NAME = re.compile(r"patient_(?P<patient_id>\d+)_(?P<view>[LR][1-3])(?:_\d+)?\.mp4")
_SATURATION = "oxygen_saturation_with_ox"


def read(folder: Path) -> Table:
    """One row a video, beside its patient's clinical variables and under their row's number."""
    if not (folder / CLINICAL).is_file() or not (folder / VIDEOS).is_dir():
        raise InputError(f"{folder}: not a copy of COVID-BLUES, which holds {CLINICAL} and {VIDEOS}/.")
    clinical = _with_midpoints(read_table(folder / CLINICAL, required=("patient_id",)))
    videos = _videos(folder)

    patients = clinical.text("patient_id")
    clinical.refuse(patients.isna(), "patient_id", "the patient is not named")
    clinical.refuse(patients.duplicated(keep=False), "patient_id", "the patient has more than one row")
    clinical.refuse(~patients.isin(videos["patient_id"]), "patient_id", f"no video in {folder / VIDEOS}")
    strays = videos["path"][~videos["patient_id"].isin(patients)]
    if len(strays):
        raise InputError(f"{clinical.path}: there is no row for the patient of {first_few(strays)}.")

    frame = clinical.frame.join(videos.set_index("patient_id"), on="patient_id")
    return replace(clinical, frame=frame[list(dict.fromkeys([*videos.columns, *clinical.columns]))])


def _videos(folder: Path) -> pd.DataFrame:
    names = {str(path): _VIDEO_NAME.fullmatch(str(path)) for path in list_files(folder / VIDEOS)}
    if unknown := [name for name, parts in names.items() if not parts]:
        raise InputError(
            f"{folder / VIDEOS}: {first_few(unknown)}: not named as patient_<n>_<site>[_<n>].mp4."
        )
    rows = [{"path": f"{VIDEOS}/{name}", **parts.groupdict()} for name, parts in names.items() if parts]
    return pd.DataFrame(rows, columns=["patient_id", "path", "view"], dtype="str")


def _with_midpoints(clinical: Table) -> Table:
    """One saturation was recorded as the range 90-92, which would turn its whole column into text."""
    if _SATURATION not in clinical.columns:
        return clinical
    frame = clinical.frame.copy()
    for row, cell in frame[_SATURATION].dropna().items():
        if ends := re.fullmatch(r"(\d+)-(\d+)", cell):
            frame.loc[row, _SATURATION] = midpoint = f"{(int(ends[1]) + int(ends[2])) / 2:g}"
            say(f"{CLINICAL}, row {row}: {_SATURATION} is the range {cell}, and is read as {midpoint}.")
    return replace(clinical, frame=frame)
