"""The seven tabular features of EchoNext-Mini, before scaling."""

from collections.abc import Sequence
from typing import Literal, get_args

import numpy as np
import pandas as pd

from chordae.core.errors import InputError
from chordae.tables.column_names import meaning_of
from chordae.tables.header import normalise_name

Feature = Literal[
    "sex", "age", "ventricular_rate", "atrial_rate", "pr_interval", "qrs_duration", "qt_corrected"
]
FEATURES: tuple[Feature, ...] = get_args(Feature)
MEASUREMENTS = FEATURES[2:]
# A cart writes 0 for what it could not measure.
NEVER_ZERO = ("ventricular_rate", "qrs_duration", "qt_corrected")
MALE, FEMALE = "male", "female"


def feature_name(column: str) -> str:
    """The feature that a manifest's column would serve as, such as `age` for `Age at ECG`."""
    return meaning_of(column) or normalise_name(column)


def tabular_matrix(table: pd.DataFrame, features: Sequence[str], zero_filled: Sequence[str]) -> np.ndarray:
    """(cases, features). What is missing and not `zero_filled` stays NaN, for the scaler's median."""
    if "sex" in features and not table["sex"].dropna().isin([MALE, FEMALE]).all():
        raise InputError(
            "the column 'sex' holds numbers. Write male and female, since data sets disagree on 0 and 1."
        )
    matrix = np.empty((len(table), len(features)), np.float32)
    for position, name in enumerate(features):
        values = table[name].map({MALE: 1.0, FEMALE: 0.0}) if name == "sex" else table[name]
        if name in NEVER_ZERO:
            values = values.mask(values == 0)
        matrix[:, position] = values.fillna(0) if name in zero_filled else values
    return matrix
