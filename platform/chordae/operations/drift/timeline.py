"""The window period by period. It describes, and raises no alarm."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.stats import binom

from chordae.evaluation.attribution import calibration_intercept
from chordae.evaluation.drift_checks import PREVALENCE
from chordae.evaluation.estimate import TAIL, Estimate
from chordae.evaluation.rare_values import FEWEST_PATIENTS
from chordae.evaluation.small_sample import auroc_score, clopper_pearson
from chordae.operations.drift.input_checks import FEWEST_PATIENTS_NOW
from chordae.tasks.binary.drift_checks import AUROC, INTERCEPT
from chordae.tasks.binary.drift_outcomes import labelled, with_log_odds
from chordae.tasks.calibrators import Calibrators
from chordae.tasks.observations import ACCURACY, SCORES, TRUTH, in_group, one_per_patient

MEDIAN = "median"
COLUMNS = ["period", "name", "measure", "value", "lower", "upper", "patients"]
_MOST_PERIODS = 14


def timeline(observed: pd.DataFrame, operating: Calibrators) -> pd.DataFrame:
    """By the time of acquisition, or else of scoring. A period is named by its first day."""
    times = observed["acquired_at"].fillna(observed.get("scored_at", pd.NaT)).dropna()
    units = (times.dt.to_period(unit) for unit in "DWMQ")
    periods = next((own for own in units if own.nunique() <= _MOST_PERIODS), times.dt.to_period("Y"))
    rows = [
        (start, name, measure, figure.value, figure.lower, figure.upper, patients)
        for start, own in with_log_odds(observed, operating).loc[times.index].groupby(periods.dt.start_time)
        for name, measure, figure, patients in _figures(own)
    ]
    return pd.DataFrame(rows, columns=COLUMNS)


def _figures(observed: pd.DataFrame) -> Iterator[tuple[str, str, Estimate, int]]:
    patients = one_per_patient(observed)
    for name, scores in in_group(patients, SCORES).join(in_group(patients, ACCURACY)).items():
        if scores.count() >= FEWEST_PATIENTS_NOW:
            yield str(name), MEDIAN, _median(scores.dropna().to_numpy(float)), scores.count()
    for output in in_group(observed, TRUTH).columns:
        rows = labelled(observed, output)
        if len(rows) < FEWEST_PATIENTS_NOW:
            continue
        y, raw, patient = rows["y"].to_numpy(), rows["raw"].to_numpy(), np.arange(len(rows))
        yield output, PREVALENCE, clopper_pearson(y.mean(), len(y)), len(y)
        if min(y.sum(), (~y).sum()) >= FEWEST_PATIENTS:
            yield output, AUROC, auroc_score(y, raw, patient), len(y)
            if "log_odds" in rows:
                offset = calibration_intercept(y, rows["log_odds"].to_numpy(), patient)
                yield output, INTERCEPT, Estimate(offset.value, offset.lower, offset.upper), len(y)


def _median(values: np.ndarray) -> Estimate:
    """With the interval between two order statistics, which assumes nothing of the distribution."""
    ordered, rank = np.sort(values), int(binom.ppf(TAIL, len(values), 0.5))
    return Estimate(float(np.median(values)), ordered[rank - 1], ordered[-rank])
