"""The views that `pooling: views` keeps apart, and the recordings that do not fit them."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from chordae.core.errors import InputError, first_few
from chordae.model.method import Examinations
from chordae.report.formatting import count


def view_names(recordings: pd.DataFrame) -> pd.Series:
    return recordings["view"].astype("str").str.casefold()


def views_of(recordings: pd.DataFrame) -> list[str]:
    if (names := view_names(recordings)).hasnans:
        unnamed = first_few(recordings["path"][names.isna()])
        raise InputError(f"`pooling: views` needs each recording's view, and these have none: {unnamed}.")
    return sorted(names.unique())


def views_present(examinations: Examinations, views: Sequence[str]) -> np.ndarray:
    """How many of these each examination has."""
    cohort = examinations.cohort
    names = view_names(cohort.recordings)
    counts = names.where(names.isin(views)).groupby(cohort.recordings["exam_id"]).nunique()
    return counts[cohort.examinations["exam_id"]].to_numpy()


def without_views(recordings: pd.DataFrame, views: Sequence[str]) -> pd.Series:
    """A cause for the recordings of each examination that has none of these. All would get one score."""
    seen = view_names(recordings).isin(views).groupby(recordings["exam_id"]).transform("any")
    cause = f"its examination has none of the model's views: {first_few(views, 12)}"
    return pd.Series(cause, recordings.index, "str").where(~seen & bool(views))


def view_warnings(examinations: Examinations, views: Sequence[str]) -> Iterator[str]:
    if strange := int((~view_names(examinations.cohort.recordings).isin(views)).sum()):
        yield (
            f"Left out, since the model knows no such view: {count(strange, 'recording')}. It reads "
            f"{first_few(views, 12)}."
        )
    if lacking := int((views_present(examinations, views) < len(views)).sum()):
        yield f"Scored without all of the model's views: {count(lacking, 'examination')}."
