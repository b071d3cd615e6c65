"""Wilson's interval for a share of rows, where patients may repeat."""

import numpy as np
from scipy.special import stdtrit

from chordae.evaluation.delong import Z
from chordae.evaluation.estimate import TAIL, Estimate, effective_patients

WILSON = "Wilson"


def clustered_wilson(hit: np.ndarray, patient: np.ndarray) -> Estimate:
    """On as many independent rows as would give the share's variance between patients (Kish, 1965)."""
    share, fewest = float(hit.mean()), effective_patients(patient)
    variance = np.square(np.bincount(patient, hit - share)).sum() / len(hit) ** 2
    n = fewest
    if variance > 0 and fewest > 1:
        # That variance is itself estimated from the patients, which Student's t allows for.
        uncertain = variance * fewest / (fewest - 1) * (stdtrit(fewest - 1, TAIL) / Z) ** 2
        n = float(np.clip(share * (1 - share) / uncertain, fewest, len(hit)))
    return wilson(share, n)


def wilson(share: float, n: float, z: float = Z) -> Estimate:
    centre, reach = share + z**2 / (2 * n), z * np.sqrt(share * (1 - share) / n + z**2 / (4 * n**2))
    lower, upper = (np.array([centre - reach, centre + reach]) / (1 + z**2 / n)).tolist()
    return Estimate(share, max(min(lower, share), 0), min(max(upper, share), 1), WILSON)
