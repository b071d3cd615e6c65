"""The EchoNext benchmark: prepared arrays for each split, whose rows follow one table."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from chordae.cohort.datasets import Dataset
from chordae.cohort.flow import FlowStep
from chordae.cohort.folders import list_files
from chordae.core.errors import InputError
from chordae.recordings.array_rows import map_array
from chordae.recordings.recording import UnreadableRecordingError
from chordae.tables.reading import read_table
from chordae.tables.table import Table
from chordae_pipelines.ecg_shd import constants
from chordae_pipelines.ecg_shd.tabular import FEATURES, FEMALE, MALE

_METADATA = "echonext_metadata_100k.csv"
# Rows of `no_split` are further ECGs of held-out patients, and belong to no published figure.
_SPLITS = ("train", "val", "test")
_GRADED = (
    "aortic_stenosis",
    "aortic_regurgitation",
    "mitral_regurgitation",
    "tricuspid_regurgitation",
    "shd",
)
LABEL_COLUMNS = {
    **{label: f"{label}_flag" for label in ("lvef_lte_45", "lvwt_gte_13", "pasp_gte_45", "tr_max_gte_32")},
    **{label: f"{label}_moderate_or_greater_flag" for label in _GRADED},
    "pulmonic_regurgitation": "pulmonary_regurgitation_moderate_or_greater_flag",
    "rv_dysfunction": "rv_systolic_dysfunction_moderate_or_greater_flag",
    "pericardial_effusion": "pericardial_effusion_moderate_large_flag",
}
_DESCRIPTIVE = {"race": "race_ethnicity", "care_setting": "location_setting"}


def read(folder: Path) -> Dataset:
    """The splits whose arrays were downloaded."""
    files = {str(path).lower(): str(path) for path in list_files(folder)}
    if _METADATA not in files:
        raise InputError(f"{folder}: not a copy of EchoNext, which holds EchoNext_metadata_100k.csv.")
    required = ("ecg_key", "patient_key", "split", *LABEL_COLUMNS.values())
    table = read_table(folder / files[_METADATA], required=required)
    splits = [split for split in _SPLITS if f"echonext_{split}_waveforms.npy" in files]
    if not splits:
        raise InputError(f"{folder}: there is no array such as EchoNext_test_waveforms.npy.")
    arrays = pd.concat([_rows_of(split, table, folder, files) for split in splits]).sort_index()
    columns = {
        "patient_id": table.text("patient_key"),
        "exam_id": table.text("ecg_key"),
        "split": table.text("split"),
        **{name: table.text(column) for name, column in LABEL_COLUMNS.items()},
        **{
            name: table.text(column).str.capitalize()
            for name, column in _DESCRIPTIVE.items()
            if table.find(column)
        },
    }
    # The benchmark left out paced and poor ECGs before it was prepared.
    frame = arrays.join(pd.DataFrame(columns)).assign(paced=0, poor_quality=0).astype("str")
    steps = {
        "In the benchmark's table": table.text("patient_key"),
        f"In a split whose arrays are here ({', '.join(splits)})": frame["patient_id"],
    }
    flow = [
        FlowStep(step, patients.nunique(), len(patients), len(patients)) for step, patients in steps.items()
    ]
    return Dataset(replace(table, frame=frame, separator=None), flow)


def _rows_of(split: str, table: Table, folder: Path, files: dict[str, str]) -> pd.DataFrame:
    """Scaling is undone, and a model applies its own: the released one then gets the values as shipped."""
    rows = table.frame.index[table.text("split").str.lower() == split]
    names = (f"EchoNext_{split}_{kind}.npy" for kind in ("waveforms", "tabular_features"))
    waveforms, tabular = (files.get(name.lower(), name) for name in names)
    _mapped(folder / waveforms, (len(rows), 1, 2500, 12))
    values = _mapped(folder / tabular, (len(rows), len(FEATURES))) * constants.FEATURE_SCALE
    features = pd.DataFrame(np.round(values + constants.FEATURE_MEAN, 4), rows, FEATURES)
    if not features["sex"].isin([0, 1]).all():
        raise InputError(f"{folder / tabular}: the first column must be sex, 1 for male and 0 for female.")
    paths = [f"{waveforms}#{position}" for position in range(len(rows))]
    return features.assign(sex=features["sex"].map({1: MALE, 0: FEMALE}), path=paths)


def _mapped(path: Path, shape: tuple[int, ...]) -> np.ndarray:
    try:
        array = map_array(path)
    except UnreadableRecordingError as error:
        raise InputError(f"{path}: {error if path.exists() else 'the file does not exist'}.") from None
    if array.shape != shape:
        raise InputError(f"{path}: its shape is {array.shape}, and the rows of its split call for {shape}.")
    return array
