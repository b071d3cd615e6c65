"""Selection bias: how much a search's best trial is flattered by having been chosen."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

_TOO_FAR_BEHIND = 4  # standard errors: such a trial would not have won on other patients


def optimism(trials: Sequence[float], standard_error: float) -> float:
    """The most by which the best of these figures is expected to overstate its own trial.

    That trial is no worse than the mean of those that could have won, and had no more luck than the luckiest
    of so many independent draws, which is Blom's approximation.
    """
    behind = np.max(trials) - np.array(trials)
    close = behind[behind <= _TOO_FAR_BEHIND * standard_error]
    luckiest = ndtri((len(close) - 0.375) / (len(close) + 0.25))
    return float(min(close.mean(), luckiest * standard_error))
