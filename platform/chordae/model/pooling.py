"""How the members' probabilities, (members, cases, outputs), become the ensemble's, and how they differ."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from chordae.evaluation.logistic import raw_log_odds, raw_logits
from chordae.model.targets import classes_of

# In the layout of every model that is trained. One that was saved without it averages probabilities.
# The prefix keeps it apart from a method's own entries.
POOLING, LOG_ODDS = "chordae.pooling", "log_odds"


def mean_probability(members: np.ndarray, shares: np.ndarray) -> np.ndarray:
    return np.einsum("mc,mco->co", shares, members)


def mean_log_odds(members: np.ndarray, shares: np.ndarray, targets: pd.DataFrame) -> np.ndarray:
    """Only on this scale is a member's score the ensemble's plus an error that a calibrator can allow for.

    A lone member's scores stay exactly as they are, and so do outputs that are no target's, such as Dice.
    """
    pooled, several = mean_probability(members, shares), shares.max(axis=0) < 1
    for columns, logits in _logits(members[:, several], targets):
        mean = np.einsum("mc,mco->co", shares[:, several], logits)
        pooled[several, columns] = expit(mean) if mean.shape[1] == 1 else softmax(mean, axis=1)
    return pooled


def out_of_fold_noise(
    members: np.ndarray, member_folds: np.ndarray, trained: np.ndarray, targets: pd.DataFrame
) -> np.ndarray:
    """(cases, outputs): the standard deviation of one fold's log odds about the whole ensemble's.

    `trained` (members, cases) says who trained on each case. It is measured among the folds that did not, if
    they are several, or else among those that did. The two kinds differ by what was memorised too, which no
    new patient would show. NaN where no two folds are alike.
    """
    folds, first = np.unique(member_folds, return_index=True)
    unseen = ~trained[first, :, None]
    alike = unseen == (unseen.sum(axis=0) > 1)
    count, variances = alike.sum(axis=0), []
    for _, logits in _logits(members, targets):
        by_fold = np.stack([logits[member_folds == fold].mean(axis=0) for fold in folds])
        if (classes := by_fold.shape[-1]) > 1:  # a shift of every class is no error, and takes its share
            by_fold = (by_fold - by_fold.mean(axis=-1, keepdims=True)) * np.sqrt(classes / (classes - 1))
        squares = np.square(by_fold - by_fold.mean(axis=0, where=alike)).sum(axis=0, where=alike)
        variances.append(squares / np.where(count > 1, count - 1, np.nan))
    return np.sqrt(np.hstack(variances) * (1 - 1 / len(folds)))


def _logits(members: np.ndarray, targets: pd.DataFrame) -> Iterator[tuple[slice, np.ndarray]]:
    """Each target's outputs, and their log odds or, for classes, their logarithms."""
    start = 0
    for _, target in targets.items():
        columns = slice(start, start := start + (len(classes_of(target)) or 1))
        yield columns, (raw_logits if classes_of(target) else raw_log_odds)(members[..., columns])
