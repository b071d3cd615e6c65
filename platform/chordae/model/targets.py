"""Targets as a network's outputs, and outputs as a predictions table.

A binary target is one output, and a categorical one is an output for each class.
"""

import numpy as np
import pandas as pd


def classes_of(target: pd.Series) -> list[str]:
    return list(target.cat.categories) if isinstance(target.dtype, pd.CategoricalDtype) else []


def output_names(targets: pd.DataFrame) -> list[str]:
    return [
        name
        for label, target in targets.items()
        for name in [f"{label}_{each}" for each in classes_of(target)] or [str(label)]
    ]


def as_matrix(targets: pd.DataFrame) -> np.ndarray:
    """(cases, outputs) of 0 and 1, and NaN where a target is unknown."""
    columns = [
        pd.get_dummies(target, dtype=float).mask(target.isna()) if classes_of(target) else target
        for _, target in targets.items()
    ]
    return np.column_stack(columns or [np.empty((len(targets), 0))]).astype(np.float32)


def prediction_columns(targets: pd.DataFrame, probability: np.ndarray) -> pd.DataFrame:
    """y_<label>, then p_<label> or p_<label>_<class>."""
    truth = {
        f"y_{label}": target.astype("str" if classes_of(target) else "Int64")
        for label, target in targets.items()
    }
    scores = pd.DataFrame(probability, targets.index, output_names(targets)).add_prefix("p_")
    return pd.DataFrame(truth).join(scores)
