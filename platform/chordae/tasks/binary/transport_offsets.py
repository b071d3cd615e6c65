"""How far risks are off at the target and at the source."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from chordae.evaluation.calibration import Risk
from chordae.evaluation.calibration_offset import TOLERATED_ODDS_RATIO, calibration_intercept
from chordae.evaluation.delong import NormalEstimate
from chordae.evaluation.recalibration import CALIBRATIONS, RAW, REGISTERED
from chordae.report.blocks import Table
from chordae.tasks.transport_attribution import HEADER, Attributions, table_row

SUBJECTS = {RAW: "The raw scores", REGISTERED: "The model’s calibrated risks"}
Offsets = dict[tuple[str, str], NormalEstimate]  # by output and calibration


class Question(NamedTuple):
    """One of yes or no: a binary label, a class against the rest, or a cut between grades."""

    name: str
    y: np.ndarray
    raw: np.ndarray
    calibrated: np.ndarray | None  # as log odds


def offsets_of(questions: Iterable[Question], patient: np.ndarray) -> Offsets:
    """It needs cases and controls."""
    return {
        (name, scale): calibration_intercept(y.astype(float), log_odds, patient)
        for name, y, raw, calibrated in questions
        for scale, log_odds in ((RAW, Risk.of_probability(raw).log_odds), (REGISTERED, calibrated))
        if log_odds is not None and 0 < y.sum() < len(y)
    }


def report_table(attributions: Attributions) -> Table:
    rows = []
    for scale in SUBJECTS:
        found_rows = [table_row(label, found) for (label, of), found in attributions.items() if of == scale]
        rows += [[CALIBRATIONS[scale]], *found_rows] if found_rows else []
    note = (
        "Each offset is the shift in log odds that would make the mean risk the prevalence: negative where "
        "risks are too high. The model’s part is the offset at the source, and the site’s is the rest, "
        "which includes a change of prevalence. A part counts if its 95% interval excludes 0 and it "
        f"changes the odds by a factor of {TOLERATED_ODDS_RATIO} or more."
    )
    return Table(HEADER, rows, "Whose miscalibration it is.", note, text_columns=2)
