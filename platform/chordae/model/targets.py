"""Labels as numbers, for a `Method` whose loss is its own."""

import numpy as np
import pandas as pd


def as_matrix(targets: pd.DataFrame) -> np.ndarray:
    """Float32 (cases, columns), NaN where unknown. A categorical column becomes one-hot."""
    columns = [
        pd.get_dummies(column, dtype=float).mask(column.isna()) if column.dtype == "category" else column
        for _, column in targets.items()
    ]
    return np.column_stack(columns).astype(np.float32)
