"""Readable recordings that are excluded, and the table and the cohort flow of all exclusions.

A cause is a series on the index of `Cohort.recordings`, with text for each recording that is excluded.
"""

from collections.abc import Iterable, Sequence
from typing import Protocol

import pandas as pd

from chordae.cohort.cohort import Cohort
from chordae.cohort.flow import FlowStep
from chordae.cohort.unreadable import describe_unreadable, faults

DUPLICATE = "a duplicate of another examination's recording"
CROSSING = "a development patient's examination in the held-out period or site"
SHARED = "an identical recording under two patients"


class ExclusionRules(Protocol):
    def exclusions(self, examinations: pd.DataFrame) -> dict[str, pd.Series]:
        """By cause, the examinations that a model does not score."""


def ineligible(cohort: Cohort, models: Iterable[ExclusionRules]) -> pd.Series:
    """What any of these models does not score, so that all are judged on the same examinations."""
    exams, causes = cohort.examinations, pd.Series(None, cohort.recordings.index, dtype="str")
    for model in models:
        for cause, excluded in model.exclusions(exams).items():
            if excluded.any():
                causes[causes.isna() & cohort.recordings["exam_id"].isin(exams["exam_id"][excluded])] = cause
    return causes


def crossing_split(cohort: Cohort) -> pd.Series:
    exams = cohort.examinations["exam_id"][cohort.examinations["crosses_split"]]
    return pd.Series(CROSSING, cohort.recordings.index, dtype="str").where(
        cohort.recordings["exam_id"].isin(exams)
    )


def duplicates(cohort: Cohort) -> pd.Series:
    """A patient's first examination keeps the recording. Where two patients claim it, neither does."""
    recordings = cohort.recordings
    content = recordings["sha256"].where(recordings["unreadable"].isna())
    patients = recordings["exam_id"].map(cohort.examinations.set_index("exam_id")["patient_id"])
    causes = pd.Series(None, recordings.index, dtype="str")
    keeper = recordings["exam_id"].groupby(content).transform("first")
    causes[content.notna() & (recordings["exam_id"] != keeper)] = DUPLICATE
    return causes.mask(patients.groupby(content).transform("nunique") > 1, SHARED)


def exclusion_table(cohort: Cohort, causes: pd.Series) -> pd.DataFrame:
    """row, exam_id, path and cause, and for a duplicate the path that it is `same_as`."""
    recordings = cohort.recordings
    first = recordings.groupby("sha256")["path"].transform("first")
    same_as = first.where(causes.isin([DUPLICATE, SHARED]) & (first != recordings["path"]))
    excluded = recordings[["row", "exam_id", "path"]].assign(cause=causes, same_as=same_as)[causes.notna()]
    return excluded.sort_values("row", kind="stable", ignore_index=True)


def exclusion_lines(source: str, excluded: pd.DataFrame, shown: int | None = None) -> list[str]:
    lines = [
        f"Excluded {source}, row {each.row} ({each.path}): {each.cause}"
        + (f", {each.same_as}" if pd.notna(each.same_as) else "")
        for each in excluded.iloc[:shown].itertuples()
    ]
    rest = len(excluded) - len(lines)
    return lines + [f"Excluded {rest:,} more, which exclusions.csv lists."] * bool(rest)


def limit_unreadable(source: str, cohort: Cohort, unreadable: pd.Series, limit: float) -> None:
    by_row = cohort.recordings.assign(cause=unreadable).set_index("row").sort_index()
    describe_unreadable(source, by_row["path"], by_row["cause"], limit)


def flow_of(cohort: Cohort, unreadable: pd.Series, set_aside: pd.Series) -> list[FlowStep]:
    """What remains after each cause."""
    causes = (
        ("unreadable recordings: " + faults(unreadable).astype("str")).fillna(unreadable).fillna(set_aside)
    )
    kinds = sorted(causes.dropna().unique(), key=lambda cause: (not cause.startswith("unreadable"), cause))
    return [FlowStep("In the manifest", **cohort.counts())] + [
        FlowStep(f"After excluding {cause}", **cohort.without(causes.isin(kinds[: index + 1])).counts())
        for index, cause in enumerate(kinds)
    ]


def joined_flows(adapter: Sequence[FlowStep], flow: Sequence[FlowStep]) -> list[FlowStep]:
    """An adapter's flow ends at the manifest, where the other starts."""
    return [*adapter, *flow[1:]] if adapter else list(flow)


def describe_repairs(cohort: Cohort) -> list[str]:
    gaps = int((cohort.recordings["missing_samples"] > 0).sum())
    return [f"Short runs of missing samples were bridged in {gaps:,} of the recordings."] if gaps else []
