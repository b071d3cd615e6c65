"""The small logistic regressions behind the calibration slope and Platt scaling."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

# A calibrator's slope stops here, so that it can shrink weak scores but never flatten or reverse them.
MINIMUM_SLOPE = 0.1


def fit_line(target: np.ndarray, x: np.ndarray) -> tuple[float, float]:
    """Unpenalised (intercept, slope) by damped Newton steps. The caller ensures that a maximum exists."""
    centre, scale = x.mean(), x.std()
    z = (x - centre) / scale

    def deviance(intercept: float, slope: float) -> float:
        eta = intercept + slope * z
        return np.sum(np.log1p(np.exp(-np.abs(eta))) + np.maximum(eta, 0) - target * eta)

    beta = np.array([logit(target.mean()), 0.0])
    current = deviance(*beta)
    for _ in range(200):
        # Sums, not matrix products: on two columns, BLAS spends far longer waking threads than computing.
        risk = expit(beta[0] + beta[1] * z)
        residual, weight = target - risk, risk * (1 - risk)
        gradient = np.array([residual.sum(), (residual * z).sum()])
        cross = (weight * z).sum()
        step = np.linalg.solve([[weight.sum(), cross], [cross, (weight * z * z).sum()]], gradient)
        if gradient @ step < 1e-12:
            intercept, slope = beta + step
            return float(intercept - slope * centre / scale), float(slope / scale)
        while (proposed := deviance(*(beta + step))) > current * (1 + 1e-12):
            step /= 2
        beta, current = beta + step, proposed
    raise ArithmeticError("the logistic regression did not converge")


def fit_platt(y: np.ndarray, log_odds: np.ndarray) -> tuple[float, float]:
    """Platt's (intercept, slope). His smoothed targets keep both finite under perfect separation."""
    positives = np.count_nonzero(y)
    target = np.where(y, (positives + 1) / (positives + 2), 1 / (len(y) - positives + 2))
    if np.ptp(log_odds) > 0:
        intercept, slope = fit_line(target, log_odds)
        if slope >= MINIMUM_SLOPE:
            return intercept, slope
    offset = MINIMUM_SLOPE * log_odds
    return brentq(lambda shift: np.mean(expit(shift + offset) - target), -200, 200), MINIMUM_SLOPE
