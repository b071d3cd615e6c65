"""Ranks, without the slow import of `scipy.stats`."""

import numpy as np
import pandas as pd


def mean_ranks(values: np.ndarray) -> np.ndarray:
    """From 1. Ties share the mean of theirs."""
    return pd.Series(values).rank().to_numpy()
