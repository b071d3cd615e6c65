"""The small logistic regressions behind the calibration slope, Platt scaling and temperature scaling."""

import numpy as np
from numpy.typing import ArrayLike

from chordae.evaluation.links import expit, log_softmax, logit

# A calibrator's slope stops here, so that it can shrink weak scores but never flatten or reverse them.
MINIMUM_SLOPE = 0.1
# Fixed, not taken from the data, so that a patient's risk does not depend on who else is scored.
EDGE = 1e-12
# A Newton step that moves no log odds further than this is sure to lower the deviance, which need not then
# be computed: the weights change by at most exp(d), and exp(d) - d - 1 < d² up to d = 1.79.
_SAFE_STEP = 1.5


def raw_log_odds(raw: ArrayLike) -> np.ndarray:
    return logit(np.clip(np.asarray(raw, dtype=float), EDGE, 1 - EDGE))


def raw_logits(raw: ArrayLike) -> np.ndarray:
    """Of exclusive classes' probabilities."""
    return np.log(np.maximum(np.asarray(raw, dtype=float), EDGE))


def fit_logistic(target: np.ndarray, x: np.ndarray) -> tuple[float, float]:
    """Unpenalised (intercept, slope) by damped Newton steps. The caller ensures that a maximum exists."""
    centre, scale = x.mean(), x.std()
    z = (x - centre) / scale
    z_squared, reach = z**2, np.array([1, np.abs(z).max()])

    def deviance(intercept: float, slope: float) -> float:
        eta = intercept + slope * z
        return np.sum(np.log1p(np.exp(-np.abs(eta))) + np.maximum(eta, 0) - target * eta)

    beta = np.array([logit(target.mean()), 0.0])
    for _ in range(200):
        # Sums, not matrix products: on two columns, BLAS spends far longer waking threads than computing.
        risk = expit(beta[0] + beta[1] * z)
        residual, weight = target - risk, risk * (1 - risk)
        gradient = np.array([residual.sum(), np.einsum("i,i", residual, z)])
        cross, square = np.einsum("i,i", weight, z), np.einsum("i,i", weight, z_squared)
        step = np.linalg.solve([[weight.sum(), cross], [cross, square]], gradient)
        if gradient @ step < 1e-12:
            intercept, slope = beta + step
            return float(intercept - slope * centre / scale), float(slope / scale)
        current = deviance(*beta) if reach @ np.abs(step) > _SAFE_STEP else np.inf
        while reach @ np.abs(step) > _SAFE_STEP and deviance(*(beta + step)) > current * (1 + 1e-12):
            step /= 2
        beta += step
    raise ArithmeticError("the logistic regression did not converge")


def fit_platt(y: np.ndarray, log_odds: np.ndarray) -> tuple[float, float]:
    """Platt's (intercept, slope). His smoothed targets keep both finite under perfect separation.

    `log_odds` is (rows,), or (copies, rows) where each row is given several times.
    """
    positives = np.count_nonzero(y)
    target = np.where(y, (positives + 1) / (positives + 2), 1 / (len(y) - positives + 2))
    target, log_odds = np.broadcast_to(target, log_odds.shape).ravel(), log_odds.ravel()
    if np.ptp(log_odds) > 0:
        intercept, slope = fit_logistic(target, log_odds)
        if slope >= MINIMUM_SLOPE:
            return intercept, slope
    from scipy.optimize import brentq  # late: an exported model has no SciPy

    offset = MINIMUM_SLOPE * log_odds
    return brentq(lambda shift: np.mean(expit(shift + offset) - target), -200, 200), MINIMUM_SLOPE


def fit_temperature(truth: np.ndarray, logits: np.ndarray) -> np.ndarray:
    """Each class's offset, then one slope, from logits (copies, rows, classes). The first offset is 0.

    The targets are smoothed like Platt's, which keeps the offset of a rare or absent class finite.
    """
    from scipy.optimize import minimize

    classes = logits.shape[-1]
    doubt = 1 / (np.bincount(truth)[truth] + 2)
    target = np.where(truth == np.arange(classes)[:, None], 1 - doubt, doubt / (classes - 1))
    # (classes, copies, rows): NumPy is slow to reduce over a short last axis.
    x, target = np.ascontiguousarray(np.moveaxis(logits, -1, 0)), target[:, None]
    x = x - x.mean(axis=0)
    scale = x.std() or 1.0
    z, rows = x / scale, x[0].size

    def loss(beta: np.ndarray) -> tuple[float, np.ndarray]:
        log_risk = log_softmax(beta[:-1, None, None] + beta[-1] * z, axis=0)
        excess = np.exp(log_risk) - target
        gradient = np.append(excess.sum(axis=(1, 2)), (excess * z).sum())
        return -(target * log_risk).sum() / rows, gradient / rows

    bounds = [(None, None)] * classes + [(MINIMUM_SLOPE * scale, None)]
    start, precision = np.append(np.zeros(classes), MINIMUM_SLOPE * scale), {"ftol": 1e-14, "gtol": 1e-8}
    beta = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=precision).x
    return np.append(beta[:-1] - beta[0], beta[-1] / scale)
