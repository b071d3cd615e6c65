"""Paired comparison of two segmentations, on the frames that they share."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from chordae.errors import InputError, first_few
from chordae.evaluation.comparison import Contrast, with_holm
from chordae.evaluation.pairing import Side, common_split
from chordae.evaluation.plan import Plan
from chordae.evaluation.resampling import Bootstrap, patient_codes
from chordae.evaluation.segmentation.frames import FRAME_KEYS, MASK, metrics_in, with_failures_filled
from chordae.evaluation.segmentation.means import CLUSTERED_T, Means
from chordae.evaluation.significance import resolvable_difference


def compare_frames(pairs: Sequence[tuple[Side, Side]], plan: Plan) -> tuple[list[Contrast], list[str]]:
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
        both = with_failures_filled(pd.concat([side[[*shared, "failed"]] for side in (left, right)]))
        one, other = both.iloc[: len(left)], both.iloc[len(left) :]
        means = Means(
            patient_codes(left["patient_id"]),
            {name: one[name].to_numpy() - other[name].to_numpy() for name in shared},
        )
        (resampled,) = Bootstrap(means.patients, plan.bootstrap, plan.seed).resampled([means])
        for name in shared:
            difference, p = means.estimate(name, resampled[name])
            test = "t" if difference.method == CLUSTERED_T else "bootstrap"
            contrast = Contrast(
                a.name,
                b.name,
                split,
                MASK,
                len(left),
                name,
                test,
                one[name].mean(),
                other[name].mean(),
                difference,
                p,
            )
            contrasts.append(replace(contrast, resolvable=resolvable_difference(means.standard_error(name))))
    return with_holm(contrasts), warnings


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
