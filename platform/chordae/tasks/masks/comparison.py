"""Paired comparison of two segmentations, on the frames that they share."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from chordae.core.errors import InputError, first_few
from chordae.evaluation.comparison import Contrast, with_holm
from chordae.evaluation.estimate import FEW_PATIENTS, Estimate
from chordae.evaluation.means import Means
from chordae.evaluation.resampling import Bootstrap, patient_codes
from chordae.evaluation.significance import resolvable_difference
from chordae.tasks.comparison import Side, common_split
from chordae.tasks.evaluation_options import EvaluationOptions
from chordae.tasks.masks.frames import (
    FRAME_KEYS,
    MASK,
    NO_PENALTY,
    PENALTY_ADVICE,
    distances_in,
    metrics_in,
    unpenalised,
)


def compare_frames(
    pairs: Sequence[tuple[Side, Side]], plan: EvaluationOptions
) -> tuple[list[Contrast], list[str]]:
    """The contrasts, and warnings."""
    contrasts, warnings = [], []
    for a, b in pairs:
        split = common_split([a, b], plan.split)
        left, right = _joined(a, b, split)
        if len(left) < max(sizes := [len(side.rows(split)) for side in (a, b)]):
            warnings.append(
                f"The cohorts differ: {a.name} has {sizes[0]:,} frames and {b.name} has {sizes[1]:,}. "
                f"Only the {len(left):,} in both are compared."
            )
        shared = [name for name in metrics_in(left) if name in right]
        if alone := sorted({*metrics_in(left), *metrics_in(right)} - set(shared)):
            warnings.append(f"Not compared, since only one side has it: {first_few(alone)}.")
        one, other = _penalised(left, right, shared), _penalised(right, left, shared)
        lacking = [(side.name, rows) for side, rows in ((a, one), (b, other)) if unpenalised(rows)]
        warnings += [
            f"Distances are not compared, since {name} has an empty prediction in "
            f"{rows['failed'].sum():,} of {len(rows):,} frames. {PENALTY_ADVICE}"
            for name, rows in lacking
        ]
        differences = {name: one[name].to_numpy() - other[name].to_numpy() for name in shared}
        complete = {name: own for name, own in differences.items() if not np.isnan(own).any()}
        means = Means(patient_codes(left["patient_id"]), complete)
        (resampled,) = Bootstrap(means.patients, plan.bootstrap, plan.seed).resampled([means])
        test = "bootstrap" if means.patients >= FEW_PATIENTS else "t"
        for name in shared:
            mean_a, mean_b = (rows[name].mean(skipna=False) for rows in (one, other))
            contrast = Contrast(
                a.name, b.name, split, MASK, len(left), name, test, mean_a, mean_b, Estimate(note=NO_PENALTY)
            )
            if name in complete:
                difference, p = means.estimate(name, resampled[name])
                resolvable = resolvable_difference(means.standard_error(name))
                contrast = replace(contrast, difference=difference, p=p, resolvable=resolvable)
            contrasts.append(contrast)
    return with_holm(contrasts), warnings


def _penalised(own: pd.DataFrame, rival: pd.DataFrame, metrics: list[str]) -> pd.DataFrame:
    """Two tables may state different penalties. A failure never wins its frame."""
    rows = own[[*metrics, "failed"]].copy()
    for name in distances_in(rows):
        beaten = (own["failed"].to_numpy() == 1) & (own[name].to_numpy() < rival[name].to_numpy())
        rows[name] = np.where(beaten, rival[name], own[name])
    return rows


def _joined(a: Side, b: Side, split: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    left, right = a.rows(split), b.rows(split)
    keys = [key for key in FRAME_KEYS if key in left and key in right]
    indexes = []
    for side, rows in ((a, left), (b, right)):
        names = (
            rows[keys]
            .astype("str")
            .fillna("")
            .apply(
                lambda own: own if own.name in FRAME_KEYS[:2] else own.str.casefold().str.removesuffix(".0")
            )
        )
        if len(repeats := rows.index[names.duplicated(keep=False)]):
            raise InputError(
                f"{side.source}, rows {first_few(repeats)}: {first_few(keys, 6)} do not tell these frames "
                "apart. Both tables need the columns that do, among exam_id, view, phase and frame."
            )
        indexes.append(pd.MultiIndex.from_frame(names))
    position = indexes[1].get_indexer(indexes[0])
    if not (position >= 0).any():
        raise InputError(
            f"{a.source} and {b.source} share no frame, by {first_few(keys, 6)}. Identifiers are text: 007 "
            "is not 7."
        )
    return left[position >= 0], right.iloc[position[position >= 0]]
