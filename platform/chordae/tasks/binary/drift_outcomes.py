"""How well one output's scores agree with its labels, in figures that two samples can be compared by."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from chordae.core.params import Strict
from chordae.evaluation.attribution import calibration_intercept
from chordae.evaluation.calibration import calibration_slope
from chordae.evaluation.delong import Z, delong
from chordae.tasks.binary.operating_point import OperatingPoint
from chordae.tasks.calibrators import Calibrators, calibrated_log_odds, operating_points
from chordae.tasks.observations import RAW, TRUTH, in_group, named, one_per_patient

_LOG_ODDS = "log_odds"  # calibrated


class Figure(Strict):
    value: float
    standard_error: float


class Ranking(Figure):
    """An AUROC."""

    cases: int
    controls: int


class Tally(Strict):
    count: int
    of: int


class Outcome(Strict):
    """A figure is None where it cannot be had."""

    prevalence: Tally
    auroc: Ranking | None = None
    sensitivity: Tally | None = None
    intercept: Figure | None = None  # of the calibrated log odds; 0 is ideal
    slope: Figure | None = None  # 1 is ideal


def scores_in(observed: pd.DataFrame) -> pd.DataFrame:
    """The raw scores, under their names in a predictions table."""
    return in_group(observed, RAW).add_prefix("p_").astype(float)


def with_log_odds(observed: pd.DataFrame, operating: Calibrators) -> pd.DataFrame:
    log_odds = pd.DataFrame(calibrated_log_odds(operating, scores_in(observed)), observed.index)
    return observed.assign(**named(_LOG_ODDS, log_odds))


def labelled(observed: pd.DataFrame, output: str) -> pd.DataFrame:
    """patient_id, y, raw and any log_odds, for one labelled examination of each patient who has any."""
    columns = {f"{TRUTH}:{output}": "y", f"{RAW}:{output}": "raw"}
    columns |= {name: _LOG_ODDS for name in [f"{_LOG_ODDS}:{output}"] if name in observed}
    names = [name for name in ("patient_id", "exam_id", "content") if name in observed]
    rows = observed.reindex(columns=[*names, *columns]).rename(columns=columns)
    return one_per_patient(rows.dropna(subset="y")).astype({"y": bool, "raw": float})


def outcomes_of(
    observed: pd.DataFrame, outputs: Iterable[str], operating: Calibrators, fewest: int
) -> dict[str, Outcome]:
    observed, points = with_log_odds(observed, operating), operating_points(operating)
    return {output: _outcome_of(labelled(observed, output), points.get(output), fewest) for output in outputs}


def _outcome_of(rows: pd.DataFrame, point: OperatingPoint | None, fewest: int) -> Outcome:
    """`rows` are `labelled`, and need `fewest` scored patients in each class for more than a prevalence."""
    prevalence, scored = Tally(count=rows["y"].sum(), of=len(rows)), rows.dropna(subset="raw")
    y, raw, patient = scored["y"].to_numpy(), scored["raw"].to_numpy(), np.arange(len(scored))
    cases, controls = int(y.sum()), int((~y).sum())
    if min(cases, controls) < fewest:
        return Outcome(prevalence=prevalence)
    auroc = Ranking(**vars(delong(y, raw, patient)), cases=cases, controls=controls)
    if _LOG_ODDS not in scored:
        return Outcome(prevalence=prevalence, auroc=auroc)
    log_odds = scored[_LOG_ODDS].to_numpy()
    slope = calibration_slope(y, log_odds, patient)
    return Outcome(
        prevalence=prevalence,
        auroc=auroc,
        sensitivity=Tally(count=point.decide(raw[y]).sum(), of=cases) if point else None,
        intercept=_figure(**vars(calibration_intercept(y, log_odds, patient))),
        slope=_figure(slope.value, (slope.upper - slope.value) / Z),
    )


def _figure(value: float, standard_error: float) -> Figure | None:
    """To six digits, since the last bits of a fit differ between machines and would make a new version."""
    if not np.isfinite([value, standard_error]).all():
        return None
    return Figure(value=round(value, 6), standard_error=round(standard_error, 6))
