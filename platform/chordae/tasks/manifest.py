"""Reads a manifest with its labels, each through its task."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from chordae.cohort.files import examine_files
from chordae.cohort.manifest import Manifest, file_paths, standard_columns
from chordae.cohort.units import RECORDING
from chordae.tables.covariates import covariate
from chordae.tables.frames import frame_of
from chordae.tables.table import Table
from chordae.tasks.data import Data
from chordae.tasks.labels import FileLabels, Labels, file_label_kinds
from chordae.tasks.search_goal import is_mixed

_BANDS = 5


def examine_manifest(
    table: Table, folder: Path, data: Data, covariates: Sequence[str], *, labels_required: bool = True
) -> Manifest:
    """The table's typed rows, and the facts of each file that it lists."""
    rows = typed_rows(table, data, covariates, labels_required=labels_required)
    for labels in _in_files(data):
        return labels.examine(table, rows, folder)
    return Manifest(str(table.path), rows, examine_files(rows["path"], folder))


def typed_rows(
    table: Table, data: Data, covariates: Sequence[str], *, labels_required: bool = True
) -> pd.DataFrame:
    """Every manifest column, present or not, then the labels, then these covariates."""
    columns = standard_columns(table) | _labels(table, data, labels_required)
    return frame_of(columns | {name: covariate(table, name, data) for name in covariates}, table.frame.index)


def typed_labels(table: Table, data: Data, *, required: bool = False) -> pd.DataFrame:
    """A column for each of `data.labels`. Unless they are required, one that the table lacks is unknown."""
    return frame_of(_labels(table, data, required), table.frame.index)


def _labels(table: Table, data: Data, required: bool) -> dict[str, pd.Series]:
    labels = (target for target in data.targets if target.name in data.labels)
    parts = {target.name: replace(Labels.of(target), coding=data) for target in labels}
    return {
        name: part.parse(table) if required or table.find(name) else part.unknown(table.frame.index)
        for name, part in parts.items()
    }


def strata_of(rows: pd.DataFrame, data: Data) -> dict[str, pd.Series]:
    """By label, what splits and folds keep in proportion.

    A patient's stratum is their rarest, and a number's bins would be rarer than any common finding. So a
    label without classes divides only the rows that have no finding or class.
    """
    targets = sorted(data.targets, key=lambda each: each.name) if is_mixed(data.targets) else data.targets
    found = {target.name: Labels.of(target).strata(rows) for target in targets}
    strata = {name: values for name, values in found.items() if values is not None}
    if data.unit == RECORDING:
        bands = {f"mean {name}": _band_of_patient(each, rows["patient_id"]) for name, each in strata.items()}
        return strata | bands
    if not (first := {name: strata[name] for name in classes_of(data) if name in strata}):
        return strata
    taken = (pd.get_dummies(pd.DataFrame(first)) == 1).any(axis=1)
    return {name: values if name in first else values.mask(taken) for name, values in strata.items()}


def classes_of(data: Data) -> dict[str, Mapping[Any, str]]:
    """Of each label that has any."""
    return {target.name: classes for target in data.targets if (classes := Labels.of(target).classes)}


def label_faults(manifest: Manifest, data: Data) -> dict[str, pd.Series]:
    """By target, why each row's file of labels cannot be used. A bad cell is refused earlier, by `parse`."""
    return {labels.target.name: labels.faults(manifest) for labels in _in_files(data)}


def reserved_columns(data: Data) -> list[str]:
    """Those of a manifest that describe its files of labels."""
    return [column for labels in _in_files(data) for column in labels.reserved_columns]


def file_columns(table: Table) -> dict[str, pd.Series]:
    """The paths of recordings, and of any files of labels."""
    columns = ("path", *(labels.path_column(table) for labels in file_label_kinds().values()))
    return {column: file_paths(table, column) for column in columns if column}


def _band_of_patient(strata: pd.Series, patients: pd.Series) -> pd.Series:
    """The quantile band of each patient's mean.

    A patient with many recordings has most of the common grades, so having one says little. A band is rarer
    than those, and takes their place, while a rare grade still comes first.
    """
    codes = strata.astype("category").cat.codes.where(strata.notna())
    means = codes.groupby(patients.to_numpy()).mean()
    return patients.map(np.ceil(_BANDS * means.rank(pct=True))).astype("category")


def _in_files(data: Data) -> list[FileLabels]:
    return [labels for labels in map(Labels.of, data.targets) if isinstance(labels, FileLabels)]
