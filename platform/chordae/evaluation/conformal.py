"""The error that a new patient's examination stays within, with a stated chance.

It is split conformal prediction, with the patient as the unit that is exchangeable: the new patient counts
as outside the interval, and the level must hold all the same (Lee, Barber and Willett, 2023).
"""

import numpy as np

from chordae.evaluation.discrimination import ROUNDING

LEVEL = 0.9
FEWEST_PATIENTS = round(LEVEL / (1 - LEVEL))
MOST_NOISE = 0.5  # of the errors' mean square. Beyond it, the correction would rest on a small difference


def conformal_quantile(errors: np.ndarray, patient: np.ndarray) -> float | None:
    """It holds with patients weighted alike, and with examinations alike. None with too few patients."""
    exams, order = np.bincount(patient), np.argsort(np.abs(errors))
    if (patients := np.count_nonzero(exams)) < FEWEST_PATIENTS:
        return None
    level = LEVEL * (1 + 1 / patients) - ROUNDING
    rank = max(
        np.searchsorted(np.cumsum(weight[order]) / weight.sum(), level)
        for weight in (np.ones(len(errors)), 1 / exams[patient])
    )
    return float(abs(errors[order[rank]]))


def ensemble_quantile(errors: np.ndarray, patient: np.ndarray, noise: np.ndarray) -> float | None:
    """From single members' `errors`, and the standard deviation of each about the whole ensemble's.

    A member's mean squared error is the ensemble's plus that variance (Krogh and Vedelsby, 1995). The noise
    of a few wild cases says nothing of the others, so it counts only up to the quantile.
    """
    if not (quantile := conformal_quantile(errors, patient)):
        return quantile
    share = np.mean(np.minimum(noise, quantile) ** 2) / np.mean(errors**2)
    return quantile * float(np.sqrt(1 - min(share, MOST_NOISE)))
