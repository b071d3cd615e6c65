"""Arithmetic on grades and their cuts. A cut is "at least this grade", for every grade but the lowest."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from chordae.evaluation.links import log_expit
from chordae.evaluation.logistic import EDGE
from chordae.tasks.task import Target


def cut_labels(target: Target) -> list[str]:
    return [f"{target.name}_at_least_{grade}" for grade in target.classes[1:]]


def at_least(probabilities: np.ndarray) -> np.ndarray:
    """From (..., grades) to (..., cuts)."""
    return np.cumsum(probabilities[..., :0:-1], axis=-1)[..., ::-1].clip(0, 1)


def cut_log_odds(probabilities: np.ndarray) -> np.ndarray:
    """From (..., grades) to (..., cuts). Each side is summed on its own, so that neither rounds to 1."""
    above, below = at_least(probabilities), np.cumsum(probabilities[..., :-1], axis=-1)
    return np.log(np.maximum(above, EDGE)) - np.log(np.maximum(below, EDGE))


def log_probabilities(log_odds: np.ndarray) -> np.ndarray:
    """From the cuts' log odds (..., cuts), which must not rise, to (..., grades)."""
    edge = np.zeros((*log_odds.shape[:-1], 1))
    # expit(a) - expit(b) = expit(a) * expit(-b) * (1 - exp(b - a)), which loses no precision.
    gaps = np.log(np.maximum(-np.expm1(np.diff(log_odds)), EDGE))
    factors = ([edge, log_expit(log_odds)], [log_expit(-log_odds), edge], [edge, gaps, edge])
    return np.sum([np.concatenate(each, axis=-1) for each in factors], axis=0)


def severity(probabilities: np.ndarray) -> np.ndarray:
    """The mean of the cuts' log odds. For the ordinal head, that is its one logit."""
    return cut_log_odds(probabilities).mean(axis=-1)


def expected_grade(probabilities: ArrayLike) -> np.ndarray:
    """As a position among the grades, from 0."""
    values = np.asarray(probabilities, float)
    return (values * np.arange(values.shape[-1])).sum(axis=-1)


def kappa(one: np.ndarray, other: np.ndarray, mean: Callable[[np.ndarray], Any]) -> Any:
    """Cohen's kappa with quadratic weights, of positions. It is NaN where both are always the same grade."""
    by_chance = mean(one**2 + other**2) - 2 * mean(one) * mean(other)
    # Rounded, so that a constant call gives exactly 0, and no interval is made of rounding errors.
    return np.round(1 - mean((one - other) ** 2) / by_chance, 12) + 0.0
