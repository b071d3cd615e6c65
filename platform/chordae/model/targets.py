"""Labels as numbers, for a `Method` whose loss is its own."""

import numpy as np
import pandas as pd

from chordae.tasks.derived_targets import targets_in
from chordae.tasks.outputs import truth_matrix


def as_matrix(targets: pd.DataFrame) -> np.ndarray:
    """Float32 (cases, columns), NaN where unknown. A categorical column becomes one-hot."""
    return truth_matrix(targets_in(targets), targets)
