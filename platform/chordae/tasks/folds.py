"""A predictions table is cross-validated when its held-out rows are in several folds."""

import pandas as pd

from chordae.tables.table import Table

FOLD = "fold"


def has_folds(rows: pd.DataFrame) -> bool:
    return FOLD in rows and rows[FOLD].nunique() > 1


def parse_folds(table: Table, keys: pd.DataFrame) -> pd.Series:
    """The fold of each held-out row, as text. `keys` has their `patient_id` and any `variant`.

    A variant whose rows name fewer than two folds is not cross-validated, and its rows have none.
    """
    text = table.stated(FOLD)[keys.index].str.replace(r"^(\d+)[.,]0+$", r"\1", regex=True)
    folds = text.groupby(text.str.casefold().str.replace(r"\s+", "", regex=True)).transform("first")
    variant = keys.get("variant", pd.Series("", keys.index))
    counted = folds.groupby(variant).transform("nunique") > 1
    table.refuse(
        counted & folds.isna(),
        FOLD,
        "missing, although other held-out rows have a fold. Give every one its fold, or give the patients "
        "who were not cross-validated a split of their own",
    )
    table.refuse(
        counted & (folds.groupby([variant, keys["patient_id"]]).transform("nunique") > 1),
        FOLD,
        "the same patient is in two folds, so a model was tested on a patient whom it learnt from. Draw the "
        "folds by patient. If the cross-validation was repeated, name each repeat in a column `variant`. If "
        "several folds' models scored one held-out set, average their scores, and remove this column",
    )
    return folds.where(counted).reindex(table.frame.index).astype("str")
