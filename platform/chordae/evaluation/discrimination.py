"""How well scores rank one sample. A row is called positive when its score is at or above the threshold."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

# 0.9 * 70 exceeds 63 in floating point, yet 63 of 70 is a sensitivity of 90%.
ROUNDING = 1e-9


@dataclass(frozen=True)
class ThresholdCounts:
    """Cumulative counts at each distinct score, from the highest down."""

    threshold: np.ndarray
    true_positives: np.ndarray
    false_positives: np.ndarray

    @property
    def positives(self) -> int:
        return int(self.true_positives[-1])

    @property
    def negatives(self) -> int:
        return int(self.false_positives[-1])


def labels_and_scores(y: ArrayLike, score: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Labels as booleans and scores as float64. A NaN would otherwise pass for a positive or a rank."""
    labels, scores = np.asarray(y), np.asarray(score, dtype=float)
    if labels.ndim != 1 or labels.shape != scores.shape or not len(labels):
        raise ValueError(f"expected one score a label, not shapes {labels.shape} and {scores.shape}")
    if not ((labels == 0) | (labels == 1)).all():
        raise ValueError("labels must be 0 or 1; leave out the rows whose label is unknown")
    if np.isnan(scores).any():
        raise ValueError("a score is NaN")
    return labels.astype(bool), scores


def cuts(y: ArrayLike, score: ArrayLike) -> ThresholdCounts:
    labels, scores = labels_and_scores(y, score)
    order = np.argsort(-scores)
    ranked = scores[order]
    last_of_tie = np.flatnonzero(np.append(ranked[1:] != ranked[:-1], True))
    true_positives = np.cumsum(labels[order])[last_of_tie]
    return ThresholdCounts(ranked[last_of_tie], true_positives, last_of_tie + 1 - true_positives)


def roc_curve(y: ArrayLike, score: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """False- and true-positive rates from (0, 0) to (1, 1); NaN for a class that is absent."""
    at = cuts(y, score)
    with np.errstate(invalid="ignore"):
        return np.append(0, at.false_positives) / at.negatives, np.append(0, at.true_positives) / at.positives


def auroc(y: ArrayLike, score: ArrayLike) -> float:
    """The chance that a positive outranks a negative, with ties as half. NaN with one class."""
    at = cuts(y, score)
    pairs = at.positives * at.negatives
    area = np.trapezoid(np.append(0, at.true_positives), np.append(0, at.false_positives))
    return float(area / pairs) if pairs else np.nan
