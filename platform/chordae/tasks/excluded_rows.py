"""The rows that `chordae predict` marks as no evidence about a model, and what a report says of them."""

from dataclasses import replace

import pandas as pd

from chordae.cohort.units import EXAMINATION, RECORDING
from chordae.core.errors import InputError, first_few
from chordae.tables.header import normalise_name
from chordae.tables.table import Table, binary_value

UNSCORED_CAUSE = "unscored_cause"  # empty where the examination has its scores
LEARNT_FROM = "learnt_from"  # 1 or 0 for each patient, and empty where that is not known


def rows_to_judge(table: Table, *, with_training: bool = False) -> tuple[Table, list[str]]:
    """Without unscored rows and patients whom the model learnt from. The warnings hold only counts."""
    table, unscored = _scored(table)
    table, learnt = _new_patients(table, with_training)
    return table, [*learnt, *unscored]


def _scored(table: Table) -> tuple[Table, list[str]]:
    if not table.find(UNSCORED_CAUSE) or not (unscored := table.text(UNSCORED_CAUSE).notna()).any():
        return table, []
    if unscored.all():
        raise InputError(f"{table.path}: no examination has a score. The column {UNSCORED_CAUSE} says why.")
    exams = table.text("exam_id" if table.find("exam_id") else "patient_id")
    count, by_path = int(unscored.sum()), table.find("path") and table.text("path").equals(exams)
    positive = [
        f"{cases:,} positive for {name[2:]}"
        for name in table.columns
        if normalise_name(name).startswith("y_")
        if (cases := table.text(name)[unscored].dropna().map(binary_value).eq(1).sum())
    ]
    warning = (
        f"Not scored, and so in no figure: {count:,} of {count + exams[~unscored].nunique():,} "
        f"{RECORDING if by_path else EXAMINATION}s"
        f"{f' ({first_few(positive)})' if positive else ''}. The table’s column {UNSCORED_CAUSE} says why."
    )
    return replace(table, frame=table.frame[~unscored]), [warning]


def _new_patients(table: Table, with_training: bool) -> tuple[Table, list[str]]:
    if table.find(LEARNT_FROM):
        marks = table.binary(LEARNT_FROM)
    elif any(
        normalise_name(name).startswith("raw_") and table.find(f"p_{name[4:]}") for name in table.columns
    ):
        marks = pd.Series(float("nan"), table.frame.index)  # a chordae model's scores, but unmarked
    else:
        return table, []
    patients, warnings = table.text("patient_id"), []
    learnt = patients.isin(patients[marks == 1])
    share = f"{patients[learnt].nunique():,} of the {patients.nunique():,} patients"
    if unknown := patients[marks.isna() & ~learnt].nunique():
        warnings.append(
            f"For {unknown:,} of the {patients.nunique():,} patients, it is not known whether the model "
            "learnt from them. If it did, the figures are too good."
        )
    if not learnt.any():
        return table, warnings
    if with_training:
        return table, [f"The model learnt from {share}, so these figures are too good.", *warnings]
    if learnt.all():
        raise InputError(
            f"{table.path}: the model learnt from every one of these patients, so their scores cannot show "
            "how well it does. Score new patients. If these only share identifiers with the study's, give "
            "`chordae predict` --other-site. To see the flattering figures, give --with-training-patients."
        )
    left_out = f"Left out, as the model learnt from them: {share}."
    return replace(table, frame=table.frame[~learnt]), [left_out, *warnings]
