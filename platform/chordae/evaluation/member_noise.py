"""Fits a calibrator for an ensemble on scores that single members gave.

An ensemble averages log odds, so an out-of-fold score is the ensemble's plus an error with a mean of zero.
Such an error flattens a fitted slope. Simulation-extrapolation (Cook and Stefanski, JASA 1994) undoes that:
fit again with the error doubled, and take as long a step the other way.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import hadamard

# Beyond this, nearly all of a score is noise, and the step would rest on a small difference of estimates.
MOST_SHARPENING = 3

# From log odds (copies, rows, outputs) to each output's offset, then the slope.
Fit = Callable[[np.ndarray], np.ndarray]


def noisier(log_odds: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Copies of (rows, outputs), whose errors have these standard deviations, no mean and no correlation."""
    outputs = log_odds.shape[1]
    signs = hadamard(2 ** outputs.bit_length())[:, 1 : outputs + 1]
    return log_odds + signs[:, None] * noise


def without_noise(fit: Fit, log_odds: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """The step is in offsets / slope and 1 / slope, which are linear in the variance for binormal scores."""
    plain = fit(log_odds[None])
    if not noise.any():
        return plain
    once, twice = (np.append(own[:-1], 1) / own[-1] for own in (plain, fit(noisier(log_odds, noise))))
    if (flattening := twice[-1] / once[-1] - 1) <= 0:
        return plain
    never = once - (twice - once) * min(1, (1 - 1 / MOST_SHARPENING) / flattening)
    return np.append(never[:-1], 1) / never[-1]
