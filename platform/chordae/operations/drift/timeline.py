"""The window period by period. It describes, and raises no alarm."""

from collections.abc import Sequence

import pandas as pd

from chordae.tasks.drift import Drift, medians
from chordae.tasks.drift_observations import SCORES, in_group, one_per_patient
from chordae.tasks.drift_reference import Reference
from chordae.tasks.scores import Calibrators
from chordae.tasks.task import Target

_COLUMNS = ["period", "name", "measure", "value", "lower", "upper", "patients", "reference"]
_MOST_PERIODS = 14


def timeline(
    reference: Reference, observed: pd.DataFrame, targets: Sequence[Target], calibrators: Calibrators
) -> pd.DataFrame:
    """By the time of acquisition, or else of scoring. A period is named by its first day."""
    times = (
        observed["acquired_at"].astype("datetime64[us]").fillna(observed.get("scored_at", pd.NaT)).dropna()
    )
    units = (times.dt.to_period(unit) for unit in "DWMQ")
    periods = next((each for each in units if each.nunique() <= _MOST_PERIODS), times.dt.to_period("Y"))
    rows = []
    for start, period in observed.loc[times.index].groupby(periods.dt.start_time):
        points = list(medians(in_group(one_per_patient(period), SCORES), reference.distributions[SCORES]))
        for target in targets:
            points += Drift.of(target).timeline(reference, period, calibrators)
        rows += [
            (start, name, measure, figure.value, figure.lower, figure.upper, patients, before)
            for name, measure, figure, patients, before in points
        ]
    return pd.DataFrame(rows, columns=_COLUMNS)
