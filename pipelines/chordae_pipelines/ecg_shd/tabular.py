"""The seven tabular features of EchoNext-Mini, before scaling."""

from collections.abc import Sequence
from typing import Literal, get_args

import numpy as np
import pandas as pd

from chordae.core.errors import InputError
from chordae.tables.column_names import meaning_of
from chordae.tables.frames import cells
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
    matrix = np.empty((len(table), len(features)), np.float32)
    for position, name in enumerate(features):
        values = _maleness(table[name]) if name == "sex" else table[name].to_numpy(float)
        if name in NEVER_ZERO:
            values = np.where(values == 0, np.nan, values)
        matrix[:, position] = np.where(np.isnan(values), 0, values) if name in zero_filled else values
    return matrix


def _maleness(sexes: pd.Series) -> np.ndarray:
    codes = {MALE: 1.0, FEMALE: 0.0, None: np.nan}
    try:
        return np.array([codes[sex] for sex in cells(sexes)])
    except KeyError:
        raise InputError(
            "the column 'sex' holds numbers. Write male and female, since data sets disagree on 0 and 1."
        ) from None
