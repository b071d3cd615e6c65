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
SEVERITY = "severity.csv"
VIDEOS = "lus_videos"
# The experts' reading of each video: the manifest's name for each of severity.csv's columns.
_READINGS = {"severity": "Severity Score", "a_lines": "A-lines", "b_lines": "B-lines"}
_GRADES = (0, 1, 2, 3)
_VIDEO_NAME = re.compile(r"patient_(?P<patient_id>\d+)_(?P<view>[LR][1-3])(?:_\d+)?\.mp4")
_SATURATION = "oxygen_saturation_with_ox"


def read(folder: Path) -> Table:
    """One row a video, with its readings, beside its patient's clinical variables and under their row."""
    if not (folder / CLINICAL).is_file() or not (folder / VIDEOS).is_dir():
        raise InputError(f"{folder}: not a copy of COVID-BLUES, which holds {CLINICAL} and {VIDEOS}/.")
    clinical = _with_midpoints(read_table(folder / CLINICAL, required=("patient_id",)))
    videos = _videos(folder)
    if (folder / SEVERITY).is_file():
        videos = _with_readings(videos, read_table(folder / SEVERITY, ("video_file", *_READINGS.values())))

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


def _with_readings(videos: pd.DataFrame, table: Table) -> pd.DataFrame:
    """They are checked here, since the manifest's rows are numbered as those of the clinical table."""
    names = table.text("video_file").str.removesuffix(".mp4")
    table.refuse(names.isna(), "video_file", "the video is not named")
    table.refuse(names.duplicated(keep=False), "video_file", "the video has more than one row")
    readings = pd.DataFrame(
        {
            name: (table.numbers if name == "severity" else table.binary)(own)
            for name, own in _READINGS.items()
        }
    )
    unlisted = readings["severity"].notna() & ~readings["severity"].isin(_GRADES)
    table.refuse(unlisted, _READINGS["severity"], "not a grade from 0 to 3")
    paths = f"{VIDEOS}/" + names + ".mp4"
    if len(unused := names[~paths.isin(videos["path"])]):
        say(f"{SEVERITY}: left out, with no video: {first_few(f'row {n} ({v})' for n, v in unused.items())}.")
    videos = videos.join(readings.astype("Int64").astype("str").set_axis(paths), on="path")
    if len(unscored := videos["path"][videos["severity"].isna()]):
        say(f"{SEVERITY} has no score for {first_few(unscored)}, whose severity is unknown.")
    return videos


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
