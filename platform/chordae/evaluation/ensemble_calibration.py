"""Fits a calibrator for an ensemble on scores that single members gave.

An ensemble averages log odds, so an out-of-fold score is the ensemble's plus an error with a mean of zero.
Such an error flattens a fitted slope. Simulation-extrapolation (Cook and Stefanski, JASA 1994) undoes that:
fit again with the error doubled, and take as long a step the other way.
"""

from collections.abc import Callable

import numpy as np

# Beyond this, nearly all of a score is noise, and the step would rest on a small difference of estimates.
MOST_SHARPENING = 3

# From log odds (copies, rows, outputs) to each output's offset, then the slope.
Fit = Callable[[np.ndarray], np.ndarray]


def noisier(log_odds: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Copies of (rows, outputs), whose errors have these standard deviations, no mean and no correlation."""
    from scipy.linalg import hadamard  # late: an exported model has no SciPy

    outputs = log_odds.shape[1]
    signs = hadamard(2 ** outputs.bit_length())[:, 1 : outputs + 1]
    return log_odds + signs[:, None] * noise


def without_noise(fit: Fit, log_odds: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """The step is in offsets / slope and 1 / slope, which are linear in the variance for binormal scores."""
    plain = fit(log_odds[None])
    if not noise.any():
        return plain
    once, twice = (np.append(line[:-1], 1) / line[-1] for line in (plain, fit(noisier(log_odds, noise))))
    if (flattening := twice[-1] / once[-1] - 1) <= 0:
        return plain
    never = once - (twice - once) * min(1, (1 - 1 / MOST_SHARPENING) / flattening)
    return np.append(never[:-1], 1) / never[-1]


def out_of_fold_noise(logits: np.ndarray, member_folds: np.ndarray, trained: np.ndarray) -> np.ndarray:
    """(cases, outputs): the standard deviation of one fold's logits about the whole ensemble's.

    `logits` (members, cases, outputs) are one label's: its log odds, or the logarithm of each class.
    `trained` (members, cases) says who trained on each case. It is measured among the folds that did not, if
    they are several, or else among those that did. The two kinds differ by what was memorised too, which no
    new patient would show. NaN where no two folds are alike.
    """
    folds, first = np.unique(member_folds, return_index=True)
    unseen = ~trained[first, :, None]
    alike = unseen == (unseen.sum(axis=0) > 1)
    count = alike.sum(axis=0)
    by_fold = np.stack([logits[member_folds == fold].mean(axis=0) for fold in folds])
    if (classes := by_fold.shape[-1]) > 1:  # a shift of every class is no error, and takes its share
        by_fold = (by_fold - by_fold.mean(axis=-1, keepdims=True)) * np.sqrt(classes / (classes - 1))
    squares = np.square(by_fold - by_fold.mean(axis=0, where=alike)).sum(axis=0, where=alike)
    return np.sqrt(squares / np.where(count > 1, count - 1, np.nan) * (1 - 1 / len(folds)))
