"""How often a score orders two rows as their truth does, over the pairs that share a stratum."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit
from scipy.stats import rankdata

from chordae.evaluation.delong import delong
from chordae.evaluation.estimate import TAIL, Estimate, effective_patients
from chordae.evaluation.small_sample import auroc_variance, score_interval, standard_error_inflation
from chordae.evaluation.wilson import wilson

MOST_LEVELS = 20  # of a truth. One with more is cut into this many quantile bands


def matched_auroc(
    y: np.ndarray, score: np.ndarray, patient: np.ndarray, stratum: np.ndarray, tail: float = TAIL
) -> tuple[Estimate, int]:
    """The AUROC within strata, with van Elteren's weights, and how many rows have a match.

    With one stratum it is `auroc_score`.
    """
    mixed = (np.bincount(stratum, y) > 0) & (np.bincount(stratum, ~y) > 0)
    matched = np.flatnonzero(mixed[stratum])
    if not len(matched):
        return Estimate(note="no case shares this fact with a control"), 0
    members = [matched[rows] for rows in pd.Series(matched).groupby(stratum[matched]).indices.values()]
    cases = np.array([effective_patients(patient[rows][y[rows]]) for rows in members])
    controls = np.array([effective_patients(patient[rows][~y[rows]]) for rows in members])
    weights = cases * controls / (cases + controls + 1)
    weights /= weights.sum()
    areas = [delong(y[rows], score[rows], patient[rows]) for rows in members]
    value = min(float(weights @ [area.value for area in areas]), 1.0)
    expected = auroc_variance(value, cases, controls)
    observed = np.square([area.standard_error for area in areas])  # NaN where a class has one patient
    squares = np.where(np.isnan(observed), 0, weights**2)
    freedom = (np.minimum(cases, controls) - 1).sum()
    factor = standard_error_inflation(
        np.sqrt(squares @ np.nan_to_num(observed)), np.sqrt(squares @ expected), freedom
    )
    # A patient who appears in several strata counts once.
    repeats = (cases + controls).sum() / sum(
        effective_patients(patient[matched][side]) for side in (y[matched], ~y[matched])
    )
    weights *= factor * np.sqrt(max(repeats, 1))
    return score_interval(value, cases, controls, weights, tail), len(matched)


def matched_concordance(
    truth: np.ndarray, score: np.ndarray, patient: np.ndarray, stratum: np.ndarray, tail: float = TAIL
) -> tuple[Estimate, int]:
    """Harrell's C within strata, which is the AUROC of an ordered truth, and how many rows have a match."""
    pairs, concordant = _pairs_of_each_row(_levels(truth), score, stratum)
    if not (matched := pairs > 0).any():
        return Estimate(note="no two rows that share this fact differ in the label"), 0
    weights = 1 / (np.bincount(stratum)[stratum] + 1)  # van Elteren's
    total = weights @ pairs
    value = float(weights @ concordant / total)
    # A row is one half of each of its pairs, so it moves the mean by twice its share.
    influence = np.bincount(patient, 2 * weights * (concordant - value * pairs) / total)
    patients, variance = effective_patients(patient[matched]), float(influence @ influence)
    # No such mean varies more than one of half as many independent pairs as there are patients.
    size = patients / 2 if variance < 1e-24 else max(value * (1 - value) / variance, patients / 2)
    return wilson(value, size, stdtrit(max(patients - 1, 1), 1 - tail)), int(matched.sum())


def _levels(truth: np.ndarray) -> np.ndarray:
    values, level = np.unique(truth, return_inverse=True)
    if len(values) <= MOST_LEVELS:
        return level
    return (rankdata(truth, "min").astype(int) - 1) * MOST_LEVELS // len(truth)


def _pairs_of_each_row(level: np.ndarray, score: np.ndarray, stratum: np.ndarray) -> np.ndarray:
    """(2, rows): how many rows of its stratum have another level, and how many are on the right side."""
    span = len(score) + 1
    key = stratum.astype(np.int64) * span + rankdata(score, "dense").astype(np.int64)
    counts = np.zeros((2, len(key)))
    for each in np.unique(level):
        others = np.sort(key[level == each])
        start, end = (np.searchsorted(others, (key // span + step) * span) for step in (0, 1))
        place = (np.searchsorted(others, key, "left") + np.searchsorted(others, key, "right")) / 2
        counts += (level != each) * np.stack(
            [end - start, np.where(level > each, place - start, end - place)]
        )
    return counts
