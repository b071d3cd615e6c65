"""From a predictions table of raw scores to calls and calibrated risks."""

from collections.abc import Mapping

import pandas as pd
from scipy.special import expit

from chordae.model.method import Method
from chordae.tasks.calibrators import (
    Calibrators,
    calibrated_log_odds,
    labels_of,
    operating_points,
    outputs_of,
)


def thresholds_of(operating: Calibrators) -> dict[str, float]:
    return {label: point.threshold for label, point in operating_points(operating).items()}


def decided(method: Method, thresholds: Mapping[str, float], raw: pd.DataFrame) -> pd.DataFrame:
    """With `call_<label>` for each threshold, and any decision that the method builds on those."""
    calls = {f"call_{label}": (raw[f"p_{label}"] >= cut).astype(int) for label, cut in thresholds.items()}
    return method.decide(raw.assign(**calls))


def as_given(method: Method, operating: Calibrators, raw: pd.DataFrame) -> pd.DataFrame:
    """p_<output> is the calibrated risk, and raw_<output> the score of the study's own table.

    Every call is made on raw scores, so it is the report's, and another calibrator changes none.
    """
    thresholds, log_odds = thresholds_of(operating), calibrated_log_odds(operating, raw)
    given = raw.copy()
    for label, classes in labels_of(operating).items():
        outputs = outputs_of(label, classes)
        given = given.assign(**{f"raw_{output}": raw[f"p_{output}"] for output in outputs})
        if classes:
            scores = raw[[f"p_{output}" for output in outputs]].set_axis(list(classes), axis=1)
            given[f"call_{label}"] = scores.idxmax(axis=1)
        elif label in thresholds:
            given[f"threshold_{label}"] = thresholds[label]
    risks = {f"p_{output}": expit(own) for output, own in log_odds.items()}
    return decided(method, thresholds, given).assign(**risks)
