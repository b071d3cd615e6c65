"""What a user must not overlook in a table of examinations."""

import pandas as pd

from chordae.report.formatting import count
from chordae_pipelines.echo_seg.measurement.cardiac_function import (
    ATRIAL_VOLUME,
    NONE,
    UNSTATED,
    is_implausible,
)

_PLAUSIBLE_JUMP = 0.25


def measurement_warnings(examinations: pd.DataFrame) -> list[str]:
    if "ef_percent" not in examinations:
        return ["No volumes or ejection fraction, since none of the model's structures is called `cavity`."]
    fraction = examinations["ef_percent"]
    empty, unmeasured = examinations["empty_frames"] > 0, examinations["method"] == NONE
    partial = (examinations["beats"] == 0) & examinations["ed_frame"].notna()
    unscaled = fraction.notna() & examinations["edv_ml"].isna()
    implausible = fraction.dropna().map(is_implausible)
    jumpy = examinations["largest_jump"] > _PLAUSIBLE_JUMP
    warnings = {
        "No ventricle was found in some frames (see `empty_frames`)": empty,
        "No ejection fraction, which needs a ventricle in a 2CH or 4CH video, or its two stills": unmeasured,
        "The view is not stated, and is taken for an apical one": examinations["method"] == UNSTATED,
        "No whole contraction was seen, so the largest and smallest frames stand for ED and ES": partial,
        "The area jumps between two frames (see `largest_jump`), so look at the area curve": jumpy,
        "No volumes, for want of a spacing (a manifest's row_spacing_mm and column_spacing_mm)": unscaled,
        "The ejection fraction is not plausible (see `implausible_ef`), so look at the overlay": implausible,
    }
    if ATRIAL_VOLUME in examinations:
        no_atrium = examinations["esv_ml"].notna() & examinations[ATRIAL_VOLUME].isna()
        warnings["No atrial volume, since a view had no atrium at the end of systole"] = no_atrium
    return [
        f"{warning}: {marked.sum()} of {count(len(examinations), 'examination')}."
        for warning, marked in warnings.items()
        if marked.any()
    ]
