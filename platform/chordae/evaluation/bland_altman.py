"""Agreement of two measurements of the same examinations (Bland and Altman, Lancet 1986)."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from chordae.evaluation.delong import Z
from chordae.evaluation.estimate import TAIL, Estimate
from chordae.evaluation.means import CLUSTERED_T, Means


@dataclass(frozen=True)
class Agreement:
    bias: Estimate
    lower_limit: Estimate
    upper_limit: Estimate
    mean_absolute_error: float
    correlation: float


def agreement(measured: np.ndarray, reference: np.ndarray, patient: np.ndarray) -> Agreement:
    """It needs three patients. The limits' intervals count patients, and take differences to be normal."""
    differences = measured - reference
    means, bias, spread = Means(patient, {"": differences}), differences.mean(), differences.std(ddof=1)
    t, error = stats.t.ppf(1 - TAIL, means.patients - 1), means.standard_error("")
    limit_error = np.sqrt(error**2 + (Z * spread) ** 2 / (2 * (means.patients - 1)))

    def around(value: float, error: float) -> Estimate:
        return Estimate(float(value), float(value - t * error), float(value + t * error), CLUSTERED_T)

    varies = measured.std() > 0 and reference.std() > 0
    return Agreement(
        around(bias, error),
        around(bias - Z * spread, limit_error),
        around(bias + Z * spread, limit_error),
        float(abs(differences).mean()),
        float(np.corrcoef(measured, reference)[0, 1]) if varies else np.nan,
    )
