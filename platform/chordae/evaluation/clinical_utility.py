"""What acting on the scores would gain."""

import numpy as np
import pandas as pd

from chordae.evaluation.discrimination import cuts

RISK_THRESHOLDS = np.append(np.arange(1, 10) / 1000, np.arange(1, 100) / 100)  # finer where rare labels live
CAPACITIES = np.array([0.05, 0.1, 0.2, 0.3, 0.5])


def decision_curve(y: np.ndarray, risk: np.ndarray) -> pd.DataFrame:
    """Net benefit of acting on risks at or above each threshold, and of acting on everyone."""
    tp, fp = (rows.sum() - np.searchsorted(np.sort(risk[rows]), RISK_THRESHOLDS) for rows in (y, ~y))
    harm = RISK_THRESHOLDS / (1 - RISK_THRESHOLDS)
    return pd.DataFrame(
        {
            "threshold": RISK_THRESHOLDS,
            "net_benefit": (tp - harm * fp) / len(y),
            "net_benefit_all": y.mean() - harm * (1 - y.mean()),
        }
    )


def yield_at_top_fractions(y: np.ndarray, score: np.ndarray, control_weight: float = 1) -> pd.DataFrame:
    """What is found if only a share of the rows, those ranked highest, can be referred.

    A tie at the cut is shared evenly, which is the expectation of breaking it by lot.
    """
    at = cuts(y, score)
    called = np.append(0, at.true_positives + control_weight * at.false_positives)
    referred = CAPACITIES * called[-1]
    found = np.interp(referred, called, np.append(0, at.true_positives))
    share = found / at.positives
    return pd.DataFrame(
        {"capacity": CAPACITIES, "yield": share, "ppv": found / referred, "enrichment": share / CAPACITIES}
    )
