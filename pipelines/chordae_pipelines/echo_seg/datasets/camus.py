"""CAMUS (Leclerc et al., IEEE TMI 2019), with its sequences or with its ED and ES frames alone."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from chordae.cohort.camus import PHASES, View, dataset_of, views_in
from chordae.cohort.datasets import Dataset
from chordae.core.errors import InputError

_DESCRIBED = {"age": "Age", "sex": "Sex"}


def read(folder: Path) -> Dataset:
    rows = pd.DataFrame(row for view in views_in(folder) for row in _rows(view))
    for column in ("path", "mask_path"):
        rows[column] = rows[column].map(lambda path: path.relative_to(folder).as_posix(), na_action="ignore")
    rows[list(_DESCRIBED)] = rows.groupby("patient_id")[list(_DESCRIBED)].transform("first")
    unlabelled = rows["mask_path"].isna()
    if unlabelled.all():
        raise InputError(
            f"{folder}: no recording has a mask beside it, such as patient0001_2CH_ED_gt.nii.gz."
        )
    if not (rows["split"][~unlabelled] == "testing").any():  # the first release withheld its test masks
        rows["split"] = None
    return dataset_of(
        rows.dropna(axis="columns", how="all"), folder, {"recordings without a mask": unlabelled}
    )


def _rows(view: View) -> Iterator[dict[str, object]]:
    info, sequence = view.info(), view.sequence
    shared = {
        "patient_id": view.patient_id,
        "view": view.name,
        "split": view.split,
        "quality": info.get("ImageQuality"),
    }
    shared |= {column: info.get(key) for column, key in _DESCRIBED.items()}
    timing = {f"{phase.lower()}_frame": _frame(view, info[phase]) for phase in PHASES if phase in info}
    if sequence and (masks := view.file("half_sequence_gt", "sequence_gt")):
        yield shared | timing | {"path": sequence, "mask_path": masks}
        return
    for phase in PHASES:
        within = (
            timing | {"path": sequence} if sequence and len(timing) == 2 else {"path": view.expected(phase)}
        )
        yield shared | within | {"phase": phase, "mask_path": view.file(f"{phase}_gt")}


def _frame(view: View, stated: str) -> str:
    """The file counts from 1. ES comes first in some sequences."""
    if not stated.isdecimal() or not int(stated):
        raise InputError(f"{view.info_file}: ED and ES must be frame numbers from 1, and one is {stated!r}.")
    return str(int(stated) - 1)
