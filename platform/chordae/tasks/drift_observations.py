"""What is watched of each scored examination. The reference sums these rows up, and the log keeps them.

Beside the identifying columns, each is named `<group>:<name>`.
"""

import numpy as np
import pandas as pd

COVARIATES, ACQUISITION, FEATURES, SCORES = "covariates", "acquisition", "features", "scores"
INPUTS = (COVARIATES, ACQUISITION, FEATURES, SCORES)  # the groups that need no label
RAW, TRUTH = "raw", "truth"  # by output: the score that was given out, and the label or NaN
ACCURACY = "accuracy"  # an examination's error or overlap, where its task has one
IDENTIFIERS = ["patient_id", "exam_id", "content"]


def named(group: str, frame: pd.DataFrame) -> pd.DataFrame:
    return frame.add_prefix(f"{group}:")


def in_group(observed: pd.DataFrame, group: str) -> pd.DataFrame:
    columns = [column for column in observed.columns if column.startswith(f"{group}:")]
    return observed[columns].rename(columns=lambda column: column.partition(":")[2])


def label_columns_in(observed: pd.DataFrame) -> list[str]:
    return [column for column in observed.columns if column.startswith((f"{TRUTH}:", f"{ACCURACY}:"))]


def one_per_patient(table: pd.DataFrame) -> pd.DataFrame:
    """An arbitrary examination of each, in an arbitrary order, so that the rows are independent."""
    order = np.argsort(row_hashes(table.filter(IDENTIFIERS)), kind="stable")
    return table.iloc[order].drop_duplicates("patient_id")


def row_hashes(table: pd.DataFrame) -> np.ndarray:
    return pd.util.hash_pandas_object(table.astype(object), index=False, categorize=False).to_numpy()
